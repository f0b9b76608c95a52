"""Go programs, however they are linked, against stacks that are known from tests/workloads/go."""

import os
import re
import subprocess
from collections import Counter

import pytest

from harness.daemon import Daemon
from harness.pgo import call_sites, overlap
from harness.programs import WORKLOADS
from harness.running_lines import lines_in, marks, placed_stacks, places_in
from harness.scope import Scope
from harness.stacks import TRUNCATED, user_stacks, whole_share
from harness.waiting import QUICK

# `make test-go` names every release, and has each build the program in every way.
GOS = os.environ.get("GOS", "go").split()
BUILDS = {
    "plain": (),
    "cgo": (),
    "cgo-stripped": ("-ldflags=-s -w",),
}
if "GOS" in os.environ:
    BUILDS |= {
        "stripped": ("-ldflags=-s -w",),
        "external": ("-ldflags=-linkmode=external",),
        "pie": ("-buildmode=pie",),
        "pie-stripped": ("-buildmode=pie", "-ldflags=-s -w"),
        "cgo-pie-stripped": ("-buildmode=pie", "-ldflags=-s -w"),
    }


def version_of(go):
    return re.search(r"go1\.\d+", subprocess.check_output([go, "version"], text=True))[0]


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with Scope() as scope:
        flags = "--cgroup", scope.path, *QUICK, "--no-offcpu", "--label-from-env", "scene=SCENE"
        with Daemon(tmp_path_factory.mktemp("go"), *flags) as daemon:
            yield scope, daemon


def build(go, way, program):
    tax = "tax_in_c.go" if "cgo" in way else "tax_in_go.go"
    uses_c = "cgo" in way or way == "external"
    environment = os.environ | {"CGO_ENABLED": str(int(uses_c)), "CC": "gcc"}
    command = [go, "build", *BUILDS[way], "-o", program, "shop.go", tax]
    subprocess.run(command, cwd=WORKLOADS / "go", env=environment, check=True)


def having(stacks, name):
    return Counter({stack: n for stack, n in stacks.items() if name in stack})


@pytest.mark.parametrize("way", BUILDS)
@pytest.mark.parametrize("go", GOS, ids=version_of)
def test_stacks_are_whole_and_named(stage, tmp_path, go, way):
    scope, daemon = stage
    scene = f"{version_of(go)}-{way}"
    build(go, way, tmp_path / "shop")
    scope.run("env", f"SCENE={scene}", tmp_path / "shop")
    daemon.settle()
    stacks = user_stacks(daemon, match=f'{{scene="{scene}"}}')
    assert whole_share(stacks) > 0.97

    # By the program's own clock, the workers take half of its time.
    serving = having(stacks, "main.serve")
    assert serving.total() > 0.3 * stacks.total()
    assert {stack[0] for stack in serving} == {"runtime.goexit"}
    assert all(stack[stack.index("main.serve") - 1] == "main.worker" for stack in serving)

    generic = {name for stack in stacks for name in stack if name.startswith("main.count")}
    assert generic == {"main.count[...]"}

    growing = having(stacks, "runtime.copystack")
    assert growing.total() > 0.1 * stacks.total()
    assert having(having(growing, "main.dive"), "main.diver").total() > 0.9 * growing.total()

    # The collector marks on the thread's own stack, in a closure of the function that moves there.
    marking = [s for s in having(stacks, "runtime.gcDrain") if "runtime.gcAssistAlloc1" not in s]
    whole = [stack for stack in marking if stack[0] != TRUNCATED]
    assert {s[s.index("runtime.systemstack") - 1] for s in whole} <= {"runtime.gcBgMarkWorker"}

    if "cgo" in way:
        calls = having(serving, "runtime.asmcgocall")
        assert having(calls, "runtime.cgocall").total() > 0.9 * calls.total()
        in_c = Counter(
            {s: n for s, n in stacks.items() if s[-1] == "tax_in_c" or s[-1].startswith("shop+")}
        )
        assert having(in_c, "main.serve").total() > 0.02 * stacks.total()


@pytest.mark.parametrize("go", GOS, ids=version_of)
def test_a_stripped_programs_lines_are_those_of_gos_own_profile(stage, tmp_path, go):
    scope, daemon = stage
    source, scene = WORKLOADS / "go" / "lines.go", f"{version_of(go)}-lines"
    theirs, ours = tmp_path / "go.pprof", tmp_path / "smolder.pprof"
    command = [go, "build", "-ldflags=-s -w", "-o", tmp_path / "lines", source]
    subprocess.run(command, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
    scope.run("env", f"SCENE={scene}", tmp_path / "lines", theirs)
    daemon.settle()
    match = f'{{scene="{scene}"}}'
    found, expected = placed_stacks(daemon, match=match), places_in(theirs)

    # The three routes are equally dear, and go through wrappers and inlined calls.
    line = marks(source)
    routes = [
        (line["first"], line["direct"], line["mix"]),
        (line["second"], line["direct"], line["mix"]),
        (line["interface"], line["method"], line["mix"]),
    ]
    for stacks in found, expected:
        calls = Counter()
        for lines, weight in lines_in(source, stacks).items():
            calls[lines[:3]] += weight
        assert all(calls[route] > 0.12 * calls.total() for route in routes)
        assert sum(calls[route] for route in routes) > 0.9 * calls.total()

    def own(stacks):
        return Counter({s: n for s, n in stacks.items() if s[-1].function == "main.spin"})

    # Go's profile leaves out the frame that every goroutine starts in.
    assert max(own(expected), key=expected.get) in {stack[1:] for stack in own(found)}

    ours.write_bytes(daemon.get("profile", format="pprof", match=match).body)
    listing = [go, "tool", "pprof", "-list", r"main\.serve", ours]
    report = subprocess.check_output(listing, text=True)
    assert re.search(rf"\dm?s +{line['interface']}:.*@interface", report)
    if int(version_of(go).split(".")[1]) >= 23:
        assert overlap(call_sites(go, ours), call_sites(go, theirs)) > 0.7
