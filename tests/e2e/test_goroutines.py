"""Where goroutines are parked, against a program that times its own waits."""

import os
import re
import subprocess

import pytest

from harness import parked
from harness.daemon import Daemon
from harness.programs import ROOT, WORKLOADS, smolder, wait_for
from harness.scope import Scope
from harness.waiting import PIPES

SOURCE = WORKLOADS / "parked" / "parked.go"
STRIP = "-ldflags=-s -w"
CROWD = 20_000

# `make test-go` names every release.
GOS = os.environ.get("GOS", "go").split()
BUILDS = {"stripped": (STRIP,), "pie-stripped": ("-buildmode=pie", STRIP)}


def version_of(go):
    return re.search(r"go1\.\d+", subprocess.check_output([go, "version"], text=True))[0]


def build(go, program, *flags):
    environment = os.environ | {"CGO_ENABLED": "0"}
    subprocess.run([go, "build", *flags, "-o", program, SOURCE], env=environment, check=True)
    return program


@pytest.fixture(scope="module", params=GOS, ids=version_of)
def go(request):
    return request.param


@pytest.fixture(scope="module")
def programs(go, tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    return {way: build(go, folder / way, *flags) for way, flags in BUILDS.items()}


@pytest.fixture(scope="module")
def stage(programs, tmp_path_factory):
    with Scope() as scope:
        flags = "--cgroup", scope.path, *parked.FLAGS
        with Daemon(tmp_path_factory.mktemp("await"), *flags) as daemon:
            yield scope, daemon


@pytest.fixture(scope="module")
def scenes(stage, programs):
    scenes = {way: parked.Scene(*stage, way, SOURCE, path) for way, path in programs.items()}
    parked.play(list(scenes.values()))
    return scenes


@pytest.mark.parametrize("way", BUILDS)
def test_waits_have_their_time_cause_and_stack(scenes, way):
    parked.check_totals(scenes[way])
    parked.check_causes(scenes[way])
    parked.check_lines(scenes[way])
    parked.check_whole(scenes[way], lambda root: root == "runtime.goexit")


def test_idle_goroutines_are_hidden(scenes):
    scene = scenes["stripped"]
    parked.check_idle(scene)
    shown = scene.stacks(idle="hide", group_by="wait")
    blocked = [stack for stack in shown if stack[0] != "runqueue"]
    assert not [s for s in blocked if not any(name.startswith("main.") for name in s)]


def test_the_client_lists_the_services_own_functions(scenes):
    scene = scenes["stripped"]
    query = "--kind", "await", "--match", scene.query["match"]
    table = smolder("--server", scene.daemon.url, "top", *query).stdout
    assert all(f"main.{function}" in table for function in parked.CAUSES), table
    assert " main." in table.split("FUNCTION\n")[1].splitlines()[0], table


def test_a_leak_is_shown_though_it_waits_as_a_worker_does(scenes):
    parked.check_leak(scenes["stripped"])


def test_a_crowd_is_counted_from_a_few(stage, programs):
    scene = parked.Scene(*stage, "crowd", SOURCE, programs["stripped"], CROWD)
    parked.check_crowd(scene, CROWD)


def test_an_unknown_release_gives_nothing_and_status_says_so(stage, programs, go, tmp_path):
    scope, daemon = stage
    future = tmp_path / "future"
    program = programs["stripped"].read_bytes()
    info = program.index(b"\xff Go buildinf:\x08")
    changed = program[info:].replace(version_of(go).encode(), b"go1.99", 1)
    future.write_bytes(program[:info] + changed)
    future.chmod(0o755)
    process = scope.start("env", "SCENE=future", future, **PIPES)

    (unread,) = wait_for(lambda: daemon.get("status").json()["await"]["unread"], "a verdict")
    assert (unread["pid"], unread["tasks"]) == (process.pid, "goroutines")
    assert "go1.99" in unread["reason"]
    assert "go1.99" in smolder("--server", daemon.url, "status").stdout
    assert not daemon.folded(kind="await", match='{scene="future"}')


def member_offsets(program, structure):
    command = ["llvm-dwarfdump", f"--name={structure}", "--show-children", program]
    dump = subprocess.check_output(command, text=True)
    members = re.findall(r'DW_AT_name\s+\("(\w+)"\)\s+DW_AT_data_member_location\s+\((\w+)\)', dump)
    return {name: int(offset, 0) for name, offset in members}


def test_the_layout_is_the_releases_own(go, tmp_path):
    program = build(go, tmp_path / "parked", "-ldflags=-compressdwarf=false")
    g, saved = member_offsets(program, "runtime.g"), member_offsets(program, "runtime.gobuf")
    expected = [g["atomicstatus"], g["sched"] + saved["bp"], g["trackingSeq"], g["labels"]]
    expected.append(member_offsets(program, "runtime.m")["curg"])
    table = (ROOT / "daemon/runtimes/go/program.c").read_text()
    row = re.search(rf"\[{version_of(go).removeprefix('go1.')}\] = {{ ([\d, ]+) }}", table)[1]
    assert list(map(int, row.split(","))) == expected
