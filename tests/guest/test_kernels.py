"""What depends on the kernel, on each of Debian's: its hooks for waits, and the structures that the
walk reads. A boot and a daemon's start cost more than any test, so the tests share them."""

import contextlib
import subprocess
from pathlib import Path

import pytest

from harness import folded, guest_image
from harness.compilers import RECENT_CLANG, VERIFIER_BUDGET, check_build
from harness.deaths import check_deaths
from harness.guest import KERNELS, Guest, GuestDaemon, shell_line
from harness.programs import WORKLOADS, wait_for, workload
from harness.python import DEBIAN_PYTHON, python_stacks
from harness.remote import check_calls
from harness.stacks import ROUTES, names_by, routes_taken, user_stacks
from harness.waiting import (
    CAUSES,
    GUEST_FLAGS,
    check_holders,
    check_thread,
    full_steps,
    self_timings,
    thread_time,
    warm_up,
)

# An emulated switch takes tens of microseconds, which both clocks count.
TINY = 0.005
SHAPES = ["by_callback", "by_signal", "by_thread", "by_large_frame", "400"]
MODULES = ("md4", "rmd160")


@pytest.fixture(scope="module", params=KERNELS)
def guest(request):
    """Emulated CPUs take turns, and the turn of one would be a stall in another's switch."""
    with Guest(request.param, cpus=1) as booted:
        booted.run(f"""{booted.install(workload("stuck.c"))} >/tmp/stuck &
            until [ -s /tmp/stuck ]; do sleep 0.1; done""")
        yield booted


@contextlib.contextmanager
def running(guest, *commands):
    pids = guest.run("\n".join(f"{command} & echo $!" for command in commands)).split()
    try:
        yield
    finally:
        guest.run(shell_line("kill", *pids))


def install_python(guest):
    """With no more of its library than it needs to start."""
    show = "import os, sys; print(*(getattr(m, '__file__', '') for m in sys.modules.values()))"
    files = subprocess.check_output([DEBIAN_PYTHON, "-IS", "-Xutf8", "-c", show], text=True)
    for file in map(Path, files.split()):
        guest.run(f"mkdir -p {file.parent}; cat >{file}", input=file.read_bytes())
    return guest.install(Path(DEBIAN_PYTHON).resolve())


def check_every_bucket(daemon, match, threads):
    """Returns the time from which it looked."""
    since = daemon.get("status").json()["started"] + 1

    def steps():
        found = full_steps(daemon, match, int(since))
        return found if len(found) >= 2 else daemon.settle()

    assert set(wait_for(steps, "two buckets", timeout=300)) == {threads * 1e9}
    return int(since)


class EachHook:
    @pytest.fixture(scope="class")
    def daemon(self, guest):
        flags = *GUEST_FLAGS, "--frequency=999", "--sample-label=tenant", "--preload-runtimes"
        with GuestDaemon(guest, *flags, prefix=self.prefix) as started:
            assert started.get("status").json()["offcpu"]["hook"] == self.hook
            yield started

    def test_half_of_the_verifiers_budget_is_left(self, daemon):
        used = daemon.get("status").json()["sampling"]["verified_instructions"]
        assert 1000 < used < VERIFIER_BUDGET / 2

    def test_time_off_the_cpu_has_its_length_place_and_cause(self, guest, daemon):
        waits = guest.install(workload("waits.c"))
        began = warm_up(daemon, lambda *arguments: guest.run(shell_line(waits, *arguments)))
        output = guest.run(shell_line(waits, 3, TINY, "/dev/mailbox", *CAUSES, "runnable"))
        daemon.settle()
        for name, timing in self_timings(output).items():
            check_thread(daemon, name, timing, from_=began)

    def test_a_convoys_waits_are_charged_to_the_holder(self, guest, daemon):
        holders = guest.install(workload("holders.c"))
        began = warm_up(daemon, lambda *_: guest.run(f"{holders} 0.4 /tmp/lock mutex"))
        output = guest.run(f"{holders} 1.2 /tmp/lock mutex flock")
        daemon.settle()
        check_holders(daemon, output, from_=began)

    def test_a_deadlock_from_before_the_daemon_is_in_every_bucket(self, daemon):
        since = check_every_bucket(daemon, '{service="stuck",wait="lock"}', threads=2)
        stacks = thread_time(daemon, "transfer", from_=since)
        assert folded.under(stacks, "transfer") == folded.total(stacks) > 0

    def test_the_idle_task_is_absent_and_no_wait_outlasts_its_bucket(self, daemon):
        threads = daemon.get("labels/thread/values", kind="wall").json()["values"]
        assert not [name for name in threads if name.startswith("swapper")]
        assert not daemon.folded(kind="wall", focus="^do_idle$")
        check_every_bucket(daemon, '{service="kernel",thread="oom_reaper",wait="idle"}', threads=1)


class TestFentry(EachHook):
    hook, prefix = "fentry", ""

    def test_routes_are_whole_running_or_asleep(self, guest, daemon):
        def taken(kind, comm):
            # On its way to sleep it may be preempted, and this hook cuts such a wait's stack short.
            match = f'{{comm="{comm}",wait=~"|sleep"}}'
            return routes_taken(user_stacks(daemon, kind=kind, match=match))

        program = guest.install(workload("stack_shapes.c", "-fomit-frame-pointer", name="first"))
        guest.run(f"{program} spin 50 by_alloca")
        daemon.settle()
        assert taken("cpu", "first") == {ROUTES["by_alloca"]}

        guest.run(f"ln -s {program} /tmp/spinner; ln -s {program} /tmp/sleeper")
        with running(guest, *(f"/tmp/sleeper sleep 3000000 {shape}" for shape in SHAPES)):
            guest.run(shell_line("/tmp/spinner", "spin", 50, *SHAPES))
            daemon.settle()
            expected = {ROUTES[shape] for shape in SHAPES}
            assert taken("cpu", "spinner") == taken("offcpu", "sleeper") == expected
        assert daemon.get("status").json()["unwinding"]["method"] == "kernel"

    def test_calls_to_peers_and_requests_served(self, guest, daemon):
        hook = daemon.get("status").json()["remote"]["hook"]
        assert hook == ("fentry" if guest.kernel == "6.1" else "tracepoint")
        calls = guest.install(workload("calls.c"))
        check_calls(daemon, lambda *arguments: guest.run(shell_line(calls, *arguments)))

    def test_oom_kills_and_crashes_have_their_cause_and_stack(self, guest, daemon):
        check_deaths(guest, daemon)

    def test_files_on_overlayfs_are_told_apart(self, guest, daemon):
        """Which file a mapping holds, the overlay's or the real one, differs between kernels."""
        guest.load_modules("overlay")
        for letter in "ab":
            app = guest.install(workload("versioned.c", f"-DVERSION=version_{letter}", name="app"))
            guest.run(f"""
                mkdir -p /tmp/layers; cd /tmp/layers; mkdir -p {letter} empty merged
                cp {app} {letter}/app; ln -s app {letter}/{letter}
                unshare -m sh -ec '
                    mount -t overlay -o lowerdir={letter}:empty x merged
                    exec merged/{letter} 300'""")
        daemon.settle()
        assert names_by(daemon, "comm", "version_") == {x: {f"version_{x}"} for x in "ab"}

    def test_modules_that_come_and_go_have_their_own_names(self, guest, daemon):
        churn = guest.install(workload("kernel_churn.c"))
        guest.load_modules("af_alg", "algif_hash")
        for name in MODULES:
            guest.write(f"/tmp/{name}.ko", guest_image.kernel_module(guest.kernel, name))
        guest.run(f"{churn} 6 module {' '.join(MODULES)}")
        daemon.settle()
        for name, other in (MODULES, MODULES[::-1]):
            stacks = daemon.folded(match=f'{{thread="{name}"}}')
            assert folded.under(stacks, f"{name}_transform_[k]") > 0
            assert folded.under(stacks, "hash_sendmsg_[k]") > 0
            assert not [frame for stack in stacks for frame in stack if frame.startswith(other)]
        assert daemon.folded(match='{service="kernel"}')

    def test_a_threads_own_label_is_read_running_and_blocked(self, guest, daemon):
        def tenants(kind):
            daemon.settle()
            return set(daemon.get("labels/tenant/values", kind=kind).json()["values"])

        program = guest.install(workload("labelled/otel_tenants.c", "-DBUILT_IN", "-rdynamic"))
        guest.run("mkfifo /tmp/tenants")
        with running(guest, f"{program} <>/tmp/tenants >/dev/null"):
            wait_for(lambda: daemon.get("status").json()["sample_labels"]["processes"], "a context")
            guest.run("echo >/tmp/tenants")
            wait_for(lambda: "blocked" in tenants("offcpu"), "a blocked thread's label")
        assert tenants("cpu") - {"blocked"} == {"big", "small"}

    def test_python_frames_running_waking_and_blocked(self, guest, daemon):
        python = install_python(guest)
        guest.write("/tmp/shop.py", (WORKLOADS / "python" / "shop.py").read_bytes())
        expected = {
            ("<module> (shop.py)", "Cart.total (shop.py)"): "cpu",
            ("<module> (shop.py)", "nap (shop.py)"): "offcpu",
            ("stuck (shop.py)",): "offcpu",
        }

        def all_seen():
            daemon.settle()
            match = '{comm=~"python.*"}'
            seen = {x: python_stacks(daemon, kind=x, match=match) for x in ("cpu", "offcpu")}
            return all(stack in seen[kind] for stack, kind in expected.items())

        with running(guest, f"{python} -IS -Xutf8 /tmp/shop.py"):
            wait_for(all_seen, "Python's frames", timeout=300)


class TestSysExit(EachHook):
    hook, prefix = "sys_exit", "SMOLDER_OFFCPU_HOOK=sys_exit"


def test_a_recent_clangs_build_samples(guest):
    """One hook on each kernel. every_compiler.py has all the pairs."""
    check_build(guest, RECENT_CLANG, "fentry" if guest.kernel == "6.1" else "sys_exit")
