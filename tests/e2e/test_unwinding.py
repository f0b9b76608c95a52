"""User stacks reach their roots, through each kind of frame, with no frame pointers."""

import contextlib
import os
import random
import re
import subprocess
import time

import pytest

from harness import folded
from harness.programs import WORKLOADS, wait_for, workload
from harness.service import children, collector_pid, only_child
from harness.stacks import (
    MAX_DEPTH,
    ROUTES,
    TRUNCATED,
    quality,
    routes_taken,
    user_stacks,
    whole_share,
)

BUILDS = {
    "gcc": ("gcc",),
    "static": ("gcc", "-static"),
    "clang_lld": ("clang", "-fuse-ld=lld"),
    "no_tables": ("gcc", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"),
    "musl": ("musl-gcc",),
    "musl_static": ("musl-gcc", "-static"),
}


def shapes(build="gcc"):
    compiler, *flags = BUILDS[build]
    return workload("stack_shapes.c", "-fomit-frame-pointer", *flags, compiler=compiler, name=build)


def routes_of(build):
    # musl has no makecontext, and a realigned frame cannot be followed without its CFI.
    lacks = (
        {"by_context"} if "musl" in build else {"by_realignment"} if build == "no_tables" else ()
    )
    return {shape: route for shape, route in ROUTES.items() if shape not in lacks}


def load_tables(scope, daemon, *programs):
    """A stack copy holds only so much, so the largest stacks need their tables beforehand."""
    for program in programs:
        scope.run(program, "spin", 30, "by_callback")
    daemon.settle()


def test_every_route_is_whole_in_every_build_running_or_asleep(scope, profiler):
    load_tables(scope, profiler, *map(shapes, BUILDS))
    for build in BUILDS:
        scope.run(shapes(build), "spin", 25, *routes_of(build))
    sleepers = [scope.start(shapes(build), "sleep", 25, *routes_of(build)) for build in BUILDS]
    assert [sleeper.wait() for sleeper in sleepers] == [0] * len(BUILDS)
    profiler.settle()
    for build in BUILDS:
        for kind in "cpu", "offcpu":
            stacks = user_stacks(profiler, kind=kind, match=f'{{comm="{build}"}}')
            assert routes_taken(stacks) == set(routes_of(build).values()), (build, kind)


def test_threads_that_stay_asleep_have_whole_stacks(scope, profiler):
    load_tables(scope, profiler, shapes())
    for shape in ROUTES:
        scope.start(shapes(), "sleep", 600_000, shape)
    wait_for(
        lambda: len(routes_taken(user_stacks(profiler, kind="offcpu"))) >= len(ROUTES), "waits"
    )
    assert routes_taken(user_stacks(profiler, kind="offcpu")) == set(ROUTES.values())


def test_stack_past_the_limit_is_marked_and_counted(scope, profiler):
    scope.run(shapes(), "spin", 200, 5000)
    profiler.settle()
    stacks = user_stacks(profiler)
    deep = {stack: n for stack, n in stacks.items() if "arrive" in stack}
    assert {stack[0] for stack in deep} == {TRUNCATED}
    assert max(sum(not name.endswith("_[i]") for name in stack[1:]) for stack in deep) == MAX_DEPTH

    (problem,) = (p for p in quality(profiler, "gcc")["problems"] if p["cause"] == "too_deep")
    assert problem["share"] > 0.5


def test_leaves_with_no_frame_keep_their_callers(scope, profiler):
    scope.run(shapes(), "spin", 300, "in_tiny_leaf", "in_vdso")
    scope.run(shapes(), "spin", 300, "in_plt", env=os.environ | {"LD_BIND_NOT": "1"})
    profiler.settle()
    stacks = user_stacks(profiler, match='{comm="gcc"}')
    assert whole_share(stacks) == 1
    assert {s[-3:] for s in stacks if s[-1] == "tiny_leaf"} == {
        ("main", "in_tiny_leaf", "tiny_leaf")
    }
    assert any("in_vdso" in stack and "vdso" in stack[-1] for stack in stacks)
    # Lazy binding: the dynamic linker's trampoline, its fix-up, and the look-up under that.
    assert any("in_plt" in stack[:-3] for stack in stacks)


def test_cxx_rust_and_go(scope, profiler, tmp_path):
    rust, go = tmp_path / "rust", tmp_path / "go"
    subprocess.run(["rustc", "-O", "-o", rust, WORKLOADS / "stack_shapes.rs"], check=True)
    subprocess.run(
        ["go", "build", "-ldflags=-s", "-o", go, WORKLOADS / "stack_shapes.go"], check=True
    )
    for program in rust, go, workload("stack_shapes.cc", compiler="g++", name="cxx"):
        scope.run(program)
    profiler.settle()
    for comm, route in {
        "cxx": ["main", "catcher", "thrower", "__cxa_throw"],
        "rust": ["stack_shapes::middle", "stack_shapes::leaf"],
        "go": ["runtime.goexit", "main.worker", "main.middle", "main.leaf"],
    }.items():
        stacks = user_stacks(profiler, match=f'{{comm="{comm}"}}')
        assert whole_share(stacks) > 0.97, comm
        # Without parameters, or a compiler's suffix for a part that it moved.
        plain = [[re.split(r"\(|\.cold| ", name)[0] for name in stack] for stack in stacks]
        taken = {
            tuple(name for name in stack if name in route) for stack in plain if route[-1] in stack
        }
        assert taken == {tuple(route)}


def test_a_32_bit_program_has_its_leaf_and_its_time(scope, profiler):
    scope.run(workload("spin32.c", "-m32", "-nostdlib", "-static"))
    profiler.settle()
    match = '{service="spin32"}'
    assert user_stacks(profiler, match=match).most_common(1)[0][0] == (TRUNCATED, "spin")
    asleep = profiler.folded(kind="offcpu", match='{service="spin32",wait="sleep"}', value="ns")
    assert folded.under(asleep, "doze") == pytest.approx(0.5e9, rel=0.05)
    assert "32_bit" in {problem["cause"] for problem in quality(profiler, "spin32")["problems"]}


@pytest.mark.parametrize("method", ["kernel", "copy"])
def test_stacks_are_whole_from_the_first_sample(scope, start_daemon, method):
    flags = "--cgroup", scope.path, "--bucket", "1s", "--frequency", 199
    daemon = start_daemon(*flags, env=os.environ | {"SMOLDER_UNWIND": method})
    small = ["by_callback", "by_signal", "by_alloca", "by_thread", "by_generated_code", "400"]
    scope.run(shapes(), "spin", 60, *small)
    daemon.settle()
    assert routes_taken(user_stacks(daemon)) == {ROUTES[shape] for shape in small}

    status = daemon.get("status").json()
    assert status["unwinding"]["method"] == method
    assert status["unwinding"]["copies"] > 0
    assert any("from copies" in text for text in status["warnings"]) == (method == "copy")


def test_a_starved_daemon_holds_buckets_back_until_stacks_are_whole(scope, start_daemon):
    """The workers that build tables get under 1% of a CPU, until two buckets have ended."""
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "1s", "--frequency", 99)
    program = with_table_of(1100)
    cpu = min(os.sched_getaffinity(0))
    helper = only_child(collector_pid(daemon))
    os.sched_setaffinity(helper, {cpu})
    os.sched_setscheduler(helper, os.SCHED_IDLE, os.sched_param(0))
    hog = scope.start("taskset", "-c", cpu, program, "spin", 600_000, "by_callback")
    time.sleep(2.5)
    for starved in helper, *children(helper):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setscheduler(starved, os.SCHED_OTHER, os.sched_param(0))
    hog.kill()
    daemon.settle()

    stacks = user_stacks(daemon, match='{comm="table_1100"}')
    assert routes_taken(stacks) == {ROUTES["by_callback"]}
    assert sum(n for stack, n in stacks.items() if "arrive" in stack) > 0.9 * stacks.total()
    assert whole_share(stacks) == 1


def with_table_of(kib):
    """A build whose unwind table is about this large."""
    return workload("stack_shapes.c", f"-DBALLAST={kib * 128}", name=f"table_{kib}")


def test_file_with_no_room_is_cut_with_the_remedy(scope, start_daemon):
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "1s", "--unwind-budget", "1M")
    scope.run(with_table_of(1100), "spin", 400, "by_alloca")
    daemon.settle()
    assert routes_taken(user_stacks(daemon)) == {(TRUNCATED,)}

    problems = {p["cause"]: p["remedy"] for p in quality(daemon, "table_1100")["problems"]}
    assert "table_1100" in problems["table_budget"]
    assert "--unwind-budget" in problems["table_budget"]


def test_evicted_table_comes_back(scope, start_daemon):
    flags = "--cgroup", scope.path, "--bucket", "1s", "--frequency", 199
    daemon = start_daemon(*flags, "--unwind-budget", "1M")
    for kib, shape in (600, "by_alloca"), (610, "by_callback"), (600, "by_signal"):
        scope.run(with_table_of(kib), "spin", 100, shape)
        daemon.settle()
        if shape != "by_signal":
            time.sleep(2.2)  # a table is safe for two ticks after its last use
    for kib, shapes in (600, ("by_alloca", "by_signal")), (610, ("by_callback",)):
        stacks = user_stacks(daemon, match=f'{{comm="table_{kib}"}}')
        assert routes_taken(stacks) == {ROUTES[shape] for shape in shapes}

    unwinding = daemon.get("status").json()["unwinding"]
    assert unwinding["evictions"] >= 2
    assert unwinding["table_bytes"] <= unwinding["table_budget"] == 1 << 20


def test_corrupt_unwind_information_costs_only_its_own_stacks(scope, profiler, tmp_path):
    content = bytearray(shapes().read_bytes())
    subprocess.run(
        ["objcopy", "-O", "binary", "-j", ".eh_frame", shapes(), tmp_path / "part"], check=True
    )
    part = (tmp_path / "part").read_bytes()
    at = content.index(part)
    content[at + 64 : at + len(part)] = random.Random(1).randbytes(len(part) - 64)
    corrupt = tmp_path / "corrupt"
    corrupt.write_bytes(content)
    corrupt.chmod(0o755)
    for program in corrupt, shapes():
        scope.run(program, "spin", 60, "by_callback")
    profiler.settle()
    assert routes_taken(user_stacks(profiler, match='{comm="gcc"}')) == {ROUTES["by_callback"]}
    assert any("arrive" in stack for stack in user_stacks(profiler, match='{comm="corrupt"}'))
