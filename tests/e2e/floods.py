"""The losses that take a flood to cause. They need more CPU than CI has: `make test-floods`."""

import contextlib
import os
import signal

from harness.losses import losses
from harness.programs import wait_for, workload
from harness.python import DEBIAN_PYTHON
from harness.service import collector_pid

CRASH = """
import os, resource
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
for _ in range(2500):
    os.fork() or os.abort()
    os.wait()
"""


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def test_a_full_map_is_told(scope, start_daemon):
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "1s", "--frequency", 999)
    renaming = scope.start(workload("renames.c"))
    wait_for(lambda: any("spin" in stack for stack in daemon.folded()), "its file to be read")
    with stopped(collector_pid(daemon)):
        renaming.wait()
    daemon.settle()
    sampling = daemon.get("status").json()["sampling"]
    assert losses(daemon)["map_full"] > 0
    assert sampling["ticks"] == sampling["stored"] + sum(sampling["lost"].values())


def test_deaths_that_found_no_room_are_told(scope, start_daemon):
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "1s")
    with stopped(collector_pid(daemon)):
        scope.run(DEBIAN_PYTHON, "-Sc", CRASH)
    daemon.settle()
    daemon.settle()
    assert 0 < 2500 - daemon.get("events").json()["event_count"] <= losses(daemon)["events_lost"]


def test_too_many_stacks_for_a_bucket_are_told(scope, start_daemon):
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "1m", "--frequency", 999)
    flood = scope.start(workload("many_stacks.c"), 100_000, 900, 0)
    wait_for(lambda: "too_many_stacks" in losses(daemon), "a bucket to overflow", timeout=300)
    flood.kill()
