"""The client's commands, against a daemon and against a store of its own."""

import json
import os
import pty
import re
import subprocess

import pytest

from harness import folded
from harness.programs import ROOT, SMOLDER, smolder

# At 100 Hz each count is 10 ms: 6 s in parse, 3 s in render and 1 s in main itself.
PROFILE = "main;handle;parse 600\nmain;handle;render 300\nmain 100\n"


@pytest.fixture(params=["daemon", "db"])
def where(request, tmp_path):
    """The flags that reach a store, which holds PROFILE as the service `api`."""
    if request.param == "daemon":
        flags = ["--server", request.getfixturevalue("server").url]
    else:
        flags = ["--db", tmp_path / "own.db"]
    load(flags, PROFILE, "--service", "api")
    return flags


def load(where, text, *flags):
    smolder("import", *where, "--frequency", 100, "--time", "now-1m", *flags, "-", input=text)


def on_terminal(*arguments):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run([SMOLDER, *arguments], stdout=theirs, env=environment, check=True)
    output = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    return output


def test_top_lists_functions_and_ends_with_the_hot_spot(where):
    lines = smolder("top", *where).stdout.splitlines()
    rows = {line.split()[-1]: line.split() for line in lines if "±" in line}
    assert rows["parse"][:3] == ["6.00", "s", "60.0%"]
    assert rows["main"][-4:-1] == ["10.0", "s", "100.0%"]
    assert "Hot spot: parse" in lines
    assert [line.split()[-1] for line in lines[-3:]] == ["main", "handle", "parse"]


def test_every_table_has_a_json_form(where):
    def ask(*command):
        return json.loads(smolder(*command, *where, "--json").stdout)

    assert ask("top")["functions"][0]["self"] == 6e9
    assert "service" in ask("labels")["labels"]
    assert ask("labels", "service")["values"] == ["api"]
    assert [each["name"] for each in ask("function", "handle")["callees"]] == ["parse", "render"]
    assert sum(filter(None, ask("series")["series"][0]["values"])) == 10e9
    assert ask("status")["store"]["bytes"] > 0
    assert ask("captures")["captures"] == []


def test_the_other_tables_show_what_was_imported(where):
    assert re.search(r"^service +1 +api$", smolder("labels", *where).stdout, re.M)
    assert re.search(r"10.0 s +100.0% +api", smolder("labels", "service", *where).stdout)
    assert re.search(r"10.0 s +100.0% +api\n", smolder("top", "-g", "service", *where).stdout)
    assert re.search(r"3.00 s +33.3% +render", smolder("function", "handle", *where).stdout)
    assert "10.0 s" in smolder("series", *where).stdout.split("FROM")[1]
    assert re.search(r"^Store +\S+\.db$", smolder("status", *where).stdout, re.M)


def test_service_and_match_narrow_a_selection_together(where):
    load(where, "other 50\n", "--service", "db", "--label", "zone=a")
    load(where, "another 70\n", "--labels", '{service="db",zone="b"}')
    flags = ["--service", "db", "--match", '{zone!="a"}', "--value", "samples"]
    assert smolder("flame", *where, *flags, "--format", "folded").stdout == "another 070\n"


def test_a_files_ending_picks_its_format(where, tmp_path):
    starts = {"a.svg": b"<", "a.html": b"<!", "a.folded": b"main", "a.pb.gz": b"\x1f\x8b"}
    for name, start in starts.items():
        smolder("flame", *where, "-o", tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    assert folded.total(folded.parse((tmp_path / "a.folded").read_text())) == 10_000_000
    assert ".svg" in smolder("flame", *where, "-o", tmp_path / "a.doc", status=2).stderr


def test_a_failed_query_leaves_the_old_file_alone(where, tmp_path):
    target = tmp_path / "kept.svg"
    target.write_text("old")
    done = smolder("flame", *where, "--from", "yesterday", "-o", target, status=2)
    assert "from" in done.stderr and "yesterday" in done.stderr
    assert target.read_text() == "old"


def test_idle_time_is_left_out_of_tables_and_pictures_and_its_amount_is_said(where, tmp_path):
    load(where, "pool;park 9000\n", "--kind", "offcpu", "--label", "wait=idle")
    table = smolder("top", *where, "--kind", "wall").stdout
    assert "park" not in table and "1.50 min of idle" in table
    assert "park" in smolder("top", *where, "--kind", "wall", "--idle").stdout
    assert "park" in smolder("top", *where, "--kind", "wall", "--match", 'wait="idle"').stdout
    picture = smolder("flame", *where, "--kind", "wall", "-o", tmp_path / "wall.svg")
    assert "park" not in (tmp_path / "wall.svg").read_text() and "1.50 min" in picture.stderr


def test_an_empty_window_says_where_there_is_data(where):
    output = smolder("top", *where, "--from", "3h", "--to", "2h").stdout
    assert "The store has data from" in output


def test_a_mistyped_label_or_value_gets_a_suggestion(where):
    for command, meant in (
        (["top", "--service", "apu"], "api"),
        (["series", "--match", '{sevrice=~"a.*"}'], "service"),
        (["flame", "--group-by", "servise", "--format", "folded"], "service"),
        (["labels", "services"], "service"),
    ):
        assert f"did you mean '{meant}'?" in smolder(*command, *where).stderr
    assert smolder("top", *where, "-s", "api", "-g", "service", "--focus", "none").stderr == ""


def test_a_bad_file_fails_by_name_and_the_others_are_still_imported(where, tmp_path):
    (tmp_path / "bad.json").write_text('{"nodes": [')
    (tmp_path / "good.folded").write_text("late 5\n")
    done = smolder("import", *where, tmp_path / "bad.json", tmp_path / "good.folded", status=1)
    assert "bad.json" in done.stderr and "good.folded" in done.stdout


def test_a_file_that_is_refused_does_not_stop_the_next(where, tmp_path):
    (tmp_path / "faults.txt").write_text("a 1 1.0: 5 page-faults:\n\t1 f (/m)\n")
    (tmp_path / "good.folded").write_text("late 5\n")
    (tmp_path / "notes.txt").write_text("some words\n")
    files = [tmp_path / name for name in ("notes.txt", "faults.txt", "good.folded")]
    done = smolder("import", *where, *files, status=1)
    assert "notes.txt" in done.stderr and "of cpu in 1 stack," in done.stdout
    assert "5 of page-faults" in done.stdout
    assert "5 page-faults in 1 sample" in smolder("top", tmp_path / "faults.txt").stdout


def test_folded_microseconds_are_not_taken_for_samples(tmp_path):
    """A few hundred samples cannot show 30% in one function; as many microseconds seem to."""
    store = ["--db", tmp_path / "own.db"]
    for name, slow in (("base", 20), ("target", 26)):
        text = "".join(f"main;f{i} {slow if i == 0 else 17 + i}\n" for i in range(12))
        smolder("import", *store, "--frequency", 49, "--service", name, "-", input=text)
        smolder("flame", *store, "--service", name, "-o", tmp_path / f"{name}.folded")
    files = tmp_path / "base.folded", tmp_path / "target.folded"
    done = smolder("diff", *files, "--json", status=None)
    assert json.loads(done.stdout)["findings"] == [] and "20408 us" in done.stderr
    assert json.loads(smolder("top", files[0], "--json").stdout)["samples"] == 273
    assert "look like time" in smolder("import", *store, files[0], status=1).stderr


def test_an_announced_release_is_listed(where):
    assert "api" in smolder("release", *where, "api", "1.5.0").stdout
    assert re.search(r"^api +1\.5\.0 ", smolder("releases", *where, "api").stdout, re.M)


def test_a_backup_holds_the_same_profile(where, tmp_path):
    copy = tmp_path / "copy.db"
    smolder("backup", *where, copy)
    text = smolder("flame", "--db", copy, "--format", "folded", "--value", "samples").stdout
    assert folded.parse(text) == folded.parse(PROFILE)
    assert "exists" in smolder("backup", *where, copy, status=1).stderr


def test_a_store_that_a_daemon_holds_is_read_but_not_written(server):
    load(["--server", server.url], PROFILE)
    assert "parse" in smolder("top", "--db", server.db).stdout
    assert "daemon" in smolder("import", "--db", server.db, "-", input=PROFILE, status=1).stderr


def test_the_server_and_its_token_come_from_the_environment(start_daemon, tmp_path):
    (tmp_path / "token").write_text("a-long-enough-secret-token\n")
    daemon = start_daemon("--no-collect", "--token-file", tmp_path / "token")
    environment = {"SMOLDER_SERVER": daemon.url}
    assert "SMOLDER_TOKEN" in smolder("status", env=environment, status=1).stderr
    smolder("status", env=environment | {"SMOLDER_TOKEN": "a-long-enough-secret-token"})
    smolder("status", "--token-file", tmp_path / "token", env=environment)
    daemon.stop()
    assert "cannot reach the daemon" in smolder("status", env=environment, status=1).stderr


def test_colour_is_for_terminals_and_names_cannot_drive_one(tmp_path):
    path = tmp_path / "hostile.folded"
    path.write_bytes(b"main;\x1b[2Jevil\xff 5\n")
    piped = smolder("top", path).stdout
    assert "\x1b" not in piped and "\\x1b[2Jevil" in piped
    shown = on_terminal("top", path)
    assert "\x1b[1m" in shown and "\x1b[2J" not in shown


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["stauts"], "did you mean 'status'"),
        (["top", "--form", "1h"], "did you mean --from"),
        (["top", "--from"], "--from needs a value"),
        (["top", "--json=1"], "takes no value"),
        (["top", "--match", "{a=}"], "--match"),
        (["release", "api"], "SERVICE VERSION"),
        (["status", "extra"], "'extra'"),
        (["flame"], "-o FILE"),
        (["diff"], "two sides"),
        (["diff", "--service", "a", "--fail-over", "0.05"], "5%"),
        (["capture", "--seconds", "1"], "--pid"),
        (["convert", "-", "--to", "pdf"], "folded"),
        (["top", "--from", "1h", "a.folded"], "applies to a store"),
    ],
)
def test_wrong_usage_exits_2_and_names_the_mistake(arguments, words):
    done = smolder(*arguments, status=2, input="")
    assert words in done.stderr and done.stdout == ""


def listed_commands():
    return re.findall(r"^  (\w+)  ", smolder("help").stdout, re.M)


def test_the_manual_page_has_every_command_and_flag():
    page = (ROOT / "docs/man/smolder.1.scd").read_text()
    assert len(listed_commands()) > 10
    for command in listed_commands():
        text = smolder(command, "--help").stdout
        assert f"\n*{command}*" in page and "Examples:" in text
        for flag in re.findall(r"^  (?:-\w,)? +(--[\w-]+)", text, re.M):
            assert f"*{flag}*" in page


def test_bash_completes_commands_flags_and_values():
    def complete(*words):
        script = """source <("$0" completion bash)
            COMP_WORDS=(smolder "$@") COMP_CWORD=$#; _smolder; echo "${COMPREPLY[@]}" """
        return subprocess.check_output(["bash", "-c", script, SMOLDER, *words], text=True).split()

    assert complete("rel") == ["releases", "release"]
    assert complete("diff", "--fail") == ["--fail-over"]
    assert complete("top", "--kind", "") == ["cpu", "offcpu", "wall"]
    assert complete("convert", "--to", "sp") == ["speedscope"]


def test_zsh_completes_a_flag_on_a_real_line(tmp_path):
    (tmp_path / "_smolder").write_text(smolder("completion", "zsh").stdout)
    script = """zmodload zsh/zpty; zpty shell zsh -f
        zpty -w shell "fpath=($0 \\$fpath); autoload -U compinit; compinit -u -D"
        zpty -w shell 'smolder() { echo "got $*" }'
        zpty -w shell $'smolder di\\t--fail\\t5% --kind wa\\t'
        zpty -r shell output '*got diff*\n'; print -r -- $output"""
    output = subprocess.check_output(["zsh", "-fc", script, tmp_path], text=True, timeout=60)
    assert "got diff --fail-over 5% --kind wall" in output


def test_a_refusal_names_the_flag_to_give(tmp_path):
    (tmp_path / "waits.folded").write_text("main;read;schedule 9\n")
    command = ("import", "--db", tmp_path / "new.db", tmp_path / "waits.folded")
    assert "give --kind: offcpu" in smolder(*command, status=None).stderr
    assert "bad --duration" in smolder(*command, "--duration", "soon", status=None).stderr
    assert (
        "such as --time now" in smolder(*command, "--kind=cpu", "--time=900d", status=None).stderr
    )
    smolder(*command, "--kind=cpu")
    for flags, words in (
        (("top", "--from=1h", "--to=2h"), r"--from \(.*\) is not before --to .* --from now-2h and"),
        (
            ("diff", "--base-from=2h", "--base-to=1h", "--base-work=5"),
            "--target-work is missing; give --base-work and --target-work",
        ),
        (("top", "--kind=from"), "bad --kind: .*'from'"),
    ):
        assert re.search(words, smolder(*flags, "--db", tmp_path / "new.db", status=None).stderr)
