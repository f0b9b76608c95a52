"""Off-CPU time with each hook that Debian's kernels offer, on the whole machine."""

import pytest

from harness import folded
from harness.guest import GuestDaemon, shell_line
from harness.programs import wait_for, workload
from harness.waiting import (
    CAUSES,
    GUEST_FLAGS,
    check_thread,
    full_steps,
    self_timings,
    thread_time,
    warm_up,
)

# An emulated switch takes tens of microseconds, which both clocks count.
TINY = 0.005
VERIFIER_BUDGET = 1_000_000


@pytest.fixture(scope="module", autouse=True)
def one_cpu(guest):
    """Emulated CPUs take turns, and the turn of one would be a stall in the other's switch."""
    guest.run("echo 0 >/sys/devices/system/cpu/cpu1/online")
    yield
    guest.run("echo 1 >/sys/devices/system/cpu/cpu1/online")


@pytest.fixture(scope="module", params=["fentry", "sys_exit"])
def daemon(request, guest):
    stuck = guest.install(workload("stuck.c"))
    guest.run(f"{stuck} >/tmp/stuck & echo $! >/tmp/stuck.pid")
    wait_for(lambda: guest.read("/tmp/stuck"), "the deadlock")
    prefix = "SMOLDER_OFFCPU_HOOK=sys_exit" if request.param == "sys_exit" else ""
    with GuestDaemon(guest, *GUEST_FLAGS, "--frequency=399", prefix=prefix) as started:
        assert started.get("status").json()["offcpu"]["hook"] == request.param
        yield started
    guest.run("kill $(cat /tmp/stuck.pid)")


def test_half_of_the_verifiers_budget_is_left(daemon):
    used = daemon.get("status").json()["sampling"]["verified_instructions"]
    assert 1000 < used < VERIFIER_BUDGET / 2


def test_time_off_the_cpu_has_its_length_place_and_cause(guest, daemon):
    waits = guest.install(workload("waits.c"))
    began = warm_up(daemon, lambda *arguments: guest.run(shell_line(waits, *arguments)))
    output = guest.run(shell_line(waits, 3, TINY, "/dev/mailbox", *CAUSES, "runnable"))
    daemon.settle()
    for name, timing in self_timings(output).items():
        check_thread(daemon, name, timing, from_=began)


def check_every_bucket(daemon, match, threads):
    """Returns the time from which it looked."""
    daemon.settle()
    since = daemon.get("status").json()["last_bucket_end"]
    wait_for(lambda: len(full_steps(daemon, match, since)) >= 2, "two buckets")
    assert set(full_steps(daemon, match, since)) == {threads * 1e9}
    return since


def test_a_deadlock_from_before_the_daemon_is_in_every_bucket(daemon):
    since = check_every_bucket(daemon, '{service="stuck",wait="lock"}', threads=2)
    stacks = thread_time(daemon, "transfer", from_=since)
    assert folded.under(stacks, "transfer") == folded.total(stacks) > 0


def test_the_idle_task_is_absent_and_no_wait_outlasts_its_bucket(daemon):
    threads = daemon.get("labels/thread/values", kind="wall").json()["values"]
    assert not [name for name in threads if name.startswith("swapper")]
    assert not daemon.folded(kind="wall", focus="^do_idle$")
    check_every_bucket(daemon, '{service="kernel",thread="oom_reaper",wait="idle"}', threads=1)
