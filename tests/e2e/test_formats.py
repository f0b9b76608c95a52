"""`smolder convert` on real profilers' files, and its output in the tools that users take it to."""

import gzip
import itertools
import json
import re
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest

from harness import folded, profiles
from harness.programs import WORKLOADS, smolder, workload

UNITS = {"nanoseconds": "ns", "microseconds": "us", "seconds": "s", "samples": "count"}
UNITS["none"] = "count"
ABSENT = pytest.param(
    None, marks=pytest.mark.skip(reason="SMOLDER_PUBLIC_PROFILES names no folder")
)
PUBLIC_NAMES = list(profiles.answers()) or [ABSENT]

STACKS = """\
main;f<(E)0>::g(int) 3000
main;f<(E)1>::g(int);helper_[i] 2000
main;read;vfs_read_[k] 4000
main;<a href="x">&'é_[j] 1000
"""


def convert(path, to, *flags):
    return smolder("convert", path, "--to", to, *flags).stdout


def stacks_of(path):
    return folded.parse(convert(path, "folded"))


def leaves(stacks):
    found = Counter()
    for stack, weight in stacks.items():
        found[stack[-1]] += weight
    return found


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options)


@pytest.fixture
def small(tmp_path):
    path = tmp_path / "small.folded"
    path.write_text(STACKS)
    return path


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_a_public_profile_gives_its_known_answer(name, tmp_path):
    answer = profiles.answers()[name]
    path = profiles.PUBLIC / name
    text = convert(path, "folded")
    stacks = folded.parse(text)
    assert folded.total(stacks) == pytest.approx(answer["total"], rel=1e-12)
    assert text.count("\n") == len(stacks) == answer["stacks"]
    for leaf, weight in answer["top_self"]:
        assert leaves(stacks)[leaf] == pytest.approx(weight, rel=1e-12)
    header = json.loads(convert(path, "json", "--max-nodes", 1))
    assert header["unit"] == UNITS.get(answer["unit"], answer["unit"])

    packed = tmp_path / "no-ending"
    packed.write_bytes(gzip.compress(path.read_bytes(), 1))
    assert convert(packed, "folded") == text


@pytest.fixture(scope="module")
def perf_data(tmp_path_factory):
    """Recordings of a program whose name and folder hold spaces, with call chains and without."""
    folder = tmp_path_factory.mktemp("perf") / "a b"
    folder.mkdir()
    program = folder / "a b 12"
    program.write_bytes(workload("counting.c", "-g", "-fno-omit-frame-pointer").read_bytes())
    program.chmod(0o755)
    record = ["perf", "record", "-N", "-B", "-e", "cpu-clock", "-c", "2000000", "--sample-cpu"]
    run(*record, "-g", "-o", folder / "chains", "--", program)
    run(*record, "-o", folder / "flat", "--", program)
    return folder


def perf_report(data, key):
    """Samples by `key`, as perf itself adds them up."""
    flags = ["--stdio", "--no-children", "--no-inline", "-g", "none", "-t", "\t"]
    report = run("perf", "report", "-i", data, *flags, "-F", f"sample,{key}").stdout
    rows = [line.split("\t") for line in report.splitlines() if re.match(r" *\d", line)]
    return {re.sub(r"^\[.\] ", "", name.strip()): int(count) for count, name in rows}


@pytest.mark.parametrize("recording", ["chains", "flat"])
@pytest.mark.parametrize(
    "fields",
    [
        None,
        "+pid,+misc,+srcline",
        "comm,pid,tid,cpu,time,event,ip,sym,dso",
        "comm,tid,period,event,ip,sym,symoff",
        "comm,tid,time,ip,sym",
        "comm,tid,ip,sym,dso",
        "ip,sym",
    ],
)
def test_fresh_perf_script_text_agrees_with_perf_report(perf_data, recording, fields, tmp_path):
    data = perf_data / recording
    flags = ["-F", fields] if fields else ["--header", "--ns", "--show-task-events"]
    text = tmp_path / "perf.txt"
    text.write_text(run("perf", "script", "-i", data, "--no-inline", *flags).stdout)
    done = smolder("convert", text, "--to", "folded")
    stacks = folded.parse(done.stdout)
    period = 2_000_000 if not fields or "+" in fields or "period" in fields else 1

    assert done.stderr == ""
    commands = perf_report(data, "comm")
    assert folded.total(stacks) == period * sum(commands.values())
    assert leaves(stacks)["count_up"] == period * perf_report(data, "sym")["count_up"]
    if fields != "ip,sym":
        assert folded.under(stacks, "a b 12") == period * commands["a b 12"]


def test_perf_data_gets_the_command_that_converts_it(perf_data):
    refusal = smolder("convert", perf_data / "flat", "--to", "folded", status=1)
    assert "perf script -i" in refusal.stderr


def test_a_fresh_node_profile_lasts_from_its_first_sample_to_its_last(tmp_path):
    script = "function hot() { let n = 0; for (let i = 0; i < 3e8; i++) n ^= i; return n } hot()"
    run("node", "--cpu-prof", "--cpu-prof-name=fresh.cpuprofile", "-e", script, cwd=tmp_path)
    deltas = json.loads((tmp_path / "fresh.cpuprofile").read_text())["timeDeltas"]
    stacks = stacks_of(tmp_path / "fresh.cpuprofile")
    assert folded.total(stacks) == max(itertools.accumulate(deltas)) - deltas[0]
    assert folded.under(stacks, "hot") > 0
    assert folded.under(stacks, "(root)") == 0


def test_fresh_go_profiles_agree_with_pprof_both_ways(tmp_path):
    program, cpu, allocations = (tmp_path / name for name in ("program", "cpu", "allocations"))
    profiles.go("build", "-o", program, WORKLOADS / "profiled.go")
    run(program, cpu, allocations)
    for path, unit, function in ((cpu, "ns", "main.spin"), (allocations, "B", "main.allocate")):
        expected = profiles.pprof_stacks(path, unit)
        assert folded.under(expected, function) > 0
        assert stacks_of(path) == expected
        smolder("convert", path, "-o", tmp_path / "ours.pb.gz")
        assert profiles.pprof_stacks(tmp_path / "ours.pb.gz", unit) == expected


def test_pprof_keeps_our_names_whole_and_has_no_complaint(small, tmp_path):
    path = tmp_path / "out.pb.gz"
    smolder("convert", small, "-o", path)
    expected = folded.parse(re.sub(r"_\[.\]", "", STACKS))
    assert profiles.pprof_stacks(path, "count") == expected
    top = profiles.go("tool", "pprof", "-top", path)
    assert "helper (inline)" in top
    assert not re.search("symboliz|not available", top, re.IGNORECASE)


def test_pprof_fetches_from_the_daemon(server, tmp_path, monkeypatch):
    monkeypatch.setenv("PPROF_TMPDIR", str(tmp_path))
    server.post("import", "main;parse 30\nmain 5\n", frequency=1000, time="now-20s")
    stacks = profiles.pprof_stacks(f"{server.url}/debug/pprof/profile?seconds=600", "ms")
    assert stacks == {("main", "parse"): 30, ("main",): 5}


def test_pprof_can_select_a_captures_thread(tmp_path):
    text = tmp_path / "perf.txt"
    text.write_text(
        "one 7/8 1.0: 1000 cpu-clock:\n\t1 f (/m)\n\ntwo 7/9 1.5: 3000 cpu-clock:\n\t1 g (/m)\n"
    )
    smolder("convert", text, "-o", tmp_path / "out.pb.gz")
    top = profiles.go("tool", "pprof", "-top", "-tagfocus=thread=two", tmp_path / "out.pb.gz")
    assert "accounting for 3us, 75.00% of 4us total" in top


def test_our_picture_has_the_widths_that_flamegraph_pl_draws(small):
    def titles(svg):
        found = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}title")
        return [title.text for title in found]

    theirs = run(*profiles.FLAMEGRAPH, input=convert(small, "folded"))
    assert theirs.stderr == ""
    expected = [re.fullmatch(r"(.*) \(([\d,]+) samples.*", t) for t in titles(theirs.stdout)]
    ours = [re.match(r"(.*)\n(\d+) samples", title) for title in titles(convert(small, "svg"))[1:]]
    assert len(ours) == 8
    # It shows angle brackets as round ones, and some versions of it leave the kinds' marks on.
    assert {
        name.translate(str.maketrans("<>", "()")): int(count)
        for name, count in map(re.Match.groups, ours)
    } == {
        re.sub(r"_\[.\]$", "", name): int(count.replace(",", ""))
        for name, count in map(re.Match.groups, expected)
    }


def test_a_gzip_bomb_is_refused_at_the_limit(tmp_path):
    bomb = tmp_path / "bomb.gz"
    bomb.write_bytes(gzip.compress(b"a" * 2**24) * 1024)
    assert "limit of 1.00 GiB" in smolder("convert", bomb, "--to", "folded", status=1).stderr
