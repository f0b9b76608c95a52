"""Java's frames, against stacks that are known from the sources in tests/workloads/java."""

import re
from collections import Counter

import pytest

from harness.daemon import Daemon
from harness.jvm import JDKS, is_whole_and_named, java, java_frames, jni_library, share, version
from harness.programs import wait_for, workload
from harness.scope import Scope
from harness.stacks import quality, user_stacks
from harness.waiting import PIPES, QUICK

SPIN = ("Cart.spin", "Cart.mix")
CALLS = ("Cart.byCalls", "Cart.outer", "Cart.middle", "Cart.inner")

# From Cart.routes() on. A sample may fall anywhere along one.
ROUTES = {
    ("Cart.total", "Cart.weigh", *SPIN),
    ("Cart.größe𝒳", *SPIN),  # noqa: RUF001
    ("Cart.byLambda", "Cart$$Lambda.getAsLong", "Cart.lambda$byLambda", *SPIN),
    ("Cart.byProxy", "$Proxy.of", "Cart$Handler.invoke", *SPIN),
    ("Cart.byJni", "Cart.inC", "Cart.fromC", *SPIN),
    ("Cart.recurse", *SPIN),
    ("Cart.byCopy",),
    *((*CALLS, f"Cart${price}.of") for price in ("Flat", "Tiered", "Free")),
}
ROUTES = {("Cart.main", "Cart.routes", *route) for route in ROUTES}
ON_A_ROUTE = {route[:length] for route in ROUTES for length in range(1, len(route) + 1)}

QUIET = "-XX:CompileCommand=quiet"
APART = [
    f"-XX:CompileCommand=dontinline,com.shop.Cart::{name}"
    for name in ("outer", "middle", "inner", "spin")
]
TIERS = {
    "default": [],
    "interpreted": ["-Xint"],
    "first_tier": ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", QUIET, *APART],
    "optimised": ["-XX:-TieredCompilation", "-Xbatch", "-XX:+UseParallelGC", QUIET, *APART],
    "mixed": ["-XX:CompileCommand=exclude,com.shop.Cart::middle", QUIET, *APART],
}

CAUSES = {
    "com.shop.Waits.inMonitor": "lock",
    "com.shop.Waits.inLock": "lock",
    "com.shop.Waits.inSleep": "sleep",
    "com.shop.Waits.inJoin": "child",
    "com.shop.Waits.inWait": "idle",
    "com.shop.Waits.inDeoptimised": "idle",
    "com.shop.Waits.main": "pipe",
    "java.util.concurrent.ThreadPoolExecutor.getTask": "idle",
}


@pytest.fixture(params=JDKS, ids=str)
def jdk(request):
    return request.param


@pytest.fixture
def scope():
    with Scope() as scope:
        yield scope


def own(stack):
    frames = java_frames(stack)
    return tuple(name.removeprefix("com.shop.") for name in frames if name.startswith("com.shop."))


def route_of(stack):
    """With the recursion as one frame."""
    frames = own(stack)
    return tuple(x for i, x in enumerate(frames) if frames[i : i + 2] != ("Cart.recurse",) * 2)


def run_once_known(scope, folder, command):
    """The workload waits for a line, so that no sample is from before its files were read."""
    with Daemon(folder, "--cgroup", scope.path, *QUICK) as daemon:
        process = scope.start(*command, **PIPES)

        def is_waiting():
            stacks = user_stacks(daemon, kind="offcpu", match='{wait="pipe"}')
            return any(own(stack) and is_whole_and_named(stack) for stack in stacks)

        wait_for(is_waiting, "Java's frames", timeout=120)
        began = int(daemon.get("status").json()["last_bucket_end"])
        process.communicate("\n", timeout=300)
        assert process.returncode == 0
        daemon.settle()
        return user_stacks(daemon, from_=began), quality(daemon, "java")


@pytest.mark.parametrize("tier", TIERS)
def test_each_stack_is_a_route_of_the_program_in_any_tier(scope, tmp_path, jdk, tier):
    command = java(jdk, *TIERS[tier], "com.shop.Cart", jni_library(), 2)
    stacks, status = run_once_known(scope, tmp_path, command)
    ours = Counter({stack: n for stack, n in stacks.items() if own(stack)})
    whole = [stack for stack in ours if is_whole_and_named(stack)]

    cut = Counter({stack[:4]: n for stack, n in stacks.items() if not is_whole_and_named(stack)})
    assert share(stacks, is_whole_and_named) > 0.98, cut
    assert set(map(route_of, whole)) - ON_A_ROUTE == set()
    assert all("JavaMain" in stack or "libjli" in stack[2] for stack in whole)

    # Where mix() is inlined it has no safepoint, and so no debug information of its own.
    spins = [stack for stack in whole if SPIN[0] in own(stack)]
    assert max(own(stack).count("Cart.recurse") for stack in spins) == 200
    reached = {route[: route.index(SPIN[0]) + 1] for route in map(route_of, spins)}
    assert reached == {route[:-1] for route in ROUTES if SPIN[0] in route}
    assert any("Cart.inner" in own(stack) for stack in whole)

    in_c = ("com.shop.Cart.inC_[j]", "Java_com_shop_Cart_inC", "native_work")
    assert any(stack[-3:] == in_c for stack in whole)
    assert all("Java_com_shop_Cart_inC" in stack for stack in whole if "Cart.fromC" in own(stack))

    note = f"HotSpot {version(jdk)}"
    assert status["runtime"] == {"name": "jvm", "supported": True, "note": note}


def test_an_unloaded_class_never_lends_its_name_and_the_vm_shows_its_work(scope, tmp_path, jdk):
    stacks, _ = run_once_known(scope, tmp_path, java(jdk, "-XX:+UseG1GC", "com.shop.Plugins"))
    callers = {
        (frames[-2], int(found[1]))
        for frames in map(own, stacks)
        if len(frames) > 1 and (found := re.fullmatch(r"Plugins\$Plugin(\d+)\.run", frames[-1]))
    }
    assert len(callers) > 30
    assert all(caller == ("Plugins.even", "Plugins.odd")[n % 2] for caller, n in callers), callers

    for mark, work in (("[GC]", "G1FullGCMarkTask"), ("[compile]", "Compiler::compile_method")):
        working = [stack for stack in stacks if any(work in name for name in stack)]
        assert working
        assert all(mark in stack for stack in working if is_whole_and_named(stack))
        assert not any(mark in stack for stack in stacks if own(stack))


if with_barriers := [jdk for jdk in JDKS if int(version(jdk).split(".")[0]) >= 21]:

    @pytest.mark.parametrize("jdk", with_barriers, ids=str)
    def test_a_stack_goes_on_through_the_barrier_at_a_methods_entry(scope, tmp_path, jdk):
        flags = "-XX:+UseG1GC", "-Xmx32m", "-XX:TieredStopAtLevel=1"
        stacks, _ = run_once_known(scope, tmp_path, java(jdk, *flags, "com.shop.Barriers"))
        in_barrier = Counter({s: n for s, n in stacks.items() if "stub_entry_barrier" in str(s)})
        assert in_barrier
        assert share(in_barrier, lambda stack: own(stack)[:1] == ("Barriers.main",)) > 0.9


def test_threads_that_blocked_before_the_daemon_started_have_frames_and_causes(
    scope, tmp_path, jdk
):
    flags = "-Xbatch", QUIET, "-XX:CompileCommand=dontinline,com.shop.Waits::believer"
    process = scope.start(*java(jdk, *flags, "com.shop.Waits"), **PIPES)
    assert process.stdout.readline() == "blocked\n"
    with Daemon(tmp_path, "--cgroup", scope.path, *QUICK) as daemon:

        def causes():
            stacks = daemon.folded(kind="offcpu", group_by="wait", match='{wait!="runqueue"}')
            found = {
                name: stack
                for stack in stacks
                for name in set(java_frames(stack)) & set(CAUSES)
                if is_whole_and_named(stack[1:])
            }
            return len(found) == len(CAUSES) and found

        found = wait_for(causes, "every thread's frames")
    assert {name: stack[0].removeprefix("wait=") for name, stack in found.items()} == CAUSES
    assert own(found["com.shop.Waits.inDeoptimised"])[-4:] == tuple(
        f"Waits.{name}" for name in ("inDeoptimised", "believer", "inlined", "pause")
    )


def test_an_unknown_build_stays_native_and_status_says_why(scope, tmp_path):
    builds = {
        "other_vm": ((), "exports no gHotSpotVMStructs"),
        "future_vm": (("-DVERSION=99",), "HotSpot 99 is newer"),
        "patched_vm": (("-DVERSION=17",), "has an unknown Abstract_VM_Version::_s_vm_release"),
    }
    with Daemon(tmp_path, "--cgroup", scope.path, "--bucket=1s") as daemon:
        for name, (flags, note) in builds.items():
            process = scope.start(workload("odd_jvm.c", "-rdynamic", *flags, name=name))

            def is_explained(name=name, note=note):
                stacks = user_stacks(daemon, match=f'{{comm="{name}"}}')
                if not any(s[0] == "_start" and s[-1] == "JVM_FindSignal" for s in stacks):
                    return False
                return note in quality(daemon, name).get("runtime", {}).get("note", "")

            wait_for(is_explained, f"the note on {name}")
            process.kill()
