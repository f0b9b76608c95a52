"""A kernel that preempts its own code, so that a woken thread runs before its waker goes on."""

from harness import folded
from harness.guest import Guest, GuestDaemon
from harness.programs import workload
from harness.waiting import GUEST_FLAGS


def test_the_daemon_runs_on_a_realtime_kernel():
    with Guest("6.1-rt", cpus=2) as guest:
        assert "PREEMPT_RT" in guest.run("uname -v")
        spinner = guest.install(workload("cpu_split.c"))
        daemon = GuestDaemon(guest, *GUEST_FLAGS)
        guest.run(f"{spinner} 1")
        daemon.settle()
        assert folded.total(daemon.folded(match='{service="cpu_split"}')) > 0
        assert folded.total(daemon.folded(kind="offcpu", match='{thread="oom_reaper"}')) > 0
        assert daemon.stop() == 0
