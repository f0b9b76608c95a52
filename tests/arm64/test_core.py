"""The daemon on arm64: native stacks, waits, and a store that moves to this machine."""

from collections import Counter

from harness.arm64 import arm64_workload, wait_until_read
from harness.compilers import VERIFIER_BUDGET
from harness.daemon import Daemon
from harness.programs import workload
from harness.scope import Scope
from harness.stacks import ROUTES, TRUNCATED, routes_taken, user_stacks, whole_share
from harness.waiting import QUICK, check_thread, self_timings

# The fentry hook cuts a short wait's stack at 256 frames.
SHAPES = [shape for shape in ROUTES if shape not in ("400", "1000")]
BUILDS = {
    "signed": ("-fomit-frame-pointer", "-mbranch-protection=standard"),
    "no_tables": ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables"),
}


def shapes(build):
    return arm64_workload("stack_shapes.c", *BUILDS[build], name=build)


def test_it_chooses_hooks_that_attach_and_reads_mappings(guest, daemon):
    status = daemon.get("status").json()
    hooks = status["offcpu"]["hook"], status["remote"]["hook"]
    old = guest.kernel == "arm64-6.1"
    assert hooks == (("sys_exit", "kprobe") if old else ("fentry", "tracepoint"))
    assert status["unwinding"]["method"] == "kernel"
    assert 1000 < status["sampling"]["verified_instructions"] < VERIFIER_BUDGET / 2


def check_routes(scope, daemon, build):
    def taken(kind, scene):
        match = f'{{scene="{build}-{scene}",wait=~"|sleep"}}'
        return routes_taken(user_stacks(daemon, kind=kind, match=match))

    scope.run("env", f"SCENE={build}-first", shapes(build), "spin", 20, "by_signal")
    wait_until_read(daemon)
    assert taken("cpu", "first") == {ROUTES["by_signal"]}

    # Its generated code has its record at the bottom of its frame, which only a linked caller can
    # be found from.
    names = [x for x in SHAPES if x != "by_generated_code" or build != "signed"]
    scope.run("env", f"SCENE={build}-spin", shapes(build), "spin", 20, *names)
    scope.run("env", f"SCENE={build}-sleep", shapes(build), "sleep", 40, *names)
    daemon.settle()
    assert taken("cpu", "spin") == taken("offcpu", "sleep") == {ROUTES[x] for x in names}


def test_signed_routes_are_whole_from_a_copy_running_and_asleep(guest, scope, daemon):
    assert "paca" in guest.run("grep Features /proc/cpuinfo")
    check_routes(scope, daemon, "signed")


def test_leaves_find_their_callers_in_the_link_register(scope, daemon):
    leaves = "in_tiny_leaf", "in_vdso", "in_plt"
    scope.run("env", "SCENE=leaves", "LD_BIND_NOT=1", shapes("signed"), "spin", 150, *leaves)
    wait_until_read(daemon)
    stacks = user_stacks(daemon, match='{scene="leaves"}')
    # No table is right in the few instructions between the PLT and the lazy binder.
    cut = {stack: n for stack, n in stacks.items() if stack[0] == TRUNCATED}
    assert whole_share(stacks) >= 0.99, cut
    assert {s[-3:] for s in stacks if s[-1] == "tiny_leaf"} == {
        ("main", "in_tiny_leaf", "tiny_leaf")
    }
    assert any("in_vdso" in stack[:-2] for stack in stacks), stacks
    assert any("in_plt" in stack[:-3] for stack in stacks)


def test_waits_have_their_length_place_and_cause(scope, daemon):
    waits = arm64_workload("waits.c")
    daemon.settle()
    began = daemon.get("status").json()["last_bucket_end"]
    output = scope.run(waits, 2, 0.005, "/dev/mailbox", "long_sleep", "pipe", "network", "mutex")
    wait_until_read(daemon)
    for name, timing in self_timings(output).items():
        check_thread(daemon, name, timing, from_=began)


def test_a_store_moves_here_and_its_functions_merge_with_this_machines(
    guest, scope, daemon, tmp_path
):
    """It stops the guest's daemon, so it comes last."""

    def calls(client):
        """The guest's clock counts instructions, and so may be ahead of this machine's."""
        stacks = user_stacks(client, match='{scene="moved"}', from_="now-1d", to="now+1d")
        return Counter({stack: n for stack, n in stacks.items() if "in_plt" in stack})

    command = "env", "SCENE=moved"
    scope.run(*command, shapes("signed"), "spin", 100, "in_plt")
    wait_until_read(daemon)
    theirs = calls(daemon)
    assert daemon.stop() == 0
    (tmp_path / "smolder.db").write_bytes(guest.read(daemon.db))

    with Scope() as here:
        flags = "--cgroup", here.path, *QUICK, "--label-from-env=scene=SCENE"
        with Daemon(tmp_path, *flags) as moved:
            assert calls(moved) == theirs
            here.run(*command, workload("stack_shapes.c", name="signed"), "spin", 200, "in_plt")
            moved.settle()
            both = calls(moved)
    assert both.total() > theirs.total() > 0
    for name in "in_plt", "strtol":
        assert len({x for stack in both for x in stack if x.split(" ")[0] == name}) == 1, both
