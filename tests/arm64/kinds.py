"""The kinds that `make test` has no time for on arm64, and code that has no unwind tables."""

import pytest

from arm64.test_core import check_routes
from harness.arm64 import CGROUP, arm64_workload, wait_until_read
from harness.programs import wait_for
from harness.remote import check_calls
from harness.waiting import check_holders


def test_routes_are_whole_with_no_unwind_tables(scope, daemon):
    check_routes(scope, daemon, "no_tables")


def test_a_convoys_waits_are_charged_to_the_holder(scope, daemon):
    daemon.settle()
    began = daemon.get("status").json()["last_bucket_end"]
    output = scope.run(arm64_workload("holders.c"), 1.2, "/tmp/lock", "mutex")
    wait_until_read(daemon)
    check_holders(daemon, output, from_=began)


def test_calls_to_peers_and_requests_served(scope, daemon):
    check_calls(daemon, lambda *arguments: scope.run(arm64_workload("calls.c"), *arguments))


def test_resident_memory_is_in_the_kernels_pages(guest, scope, daemon):
    holder = scope.start("env", "SCENE=hold", arm64_workload("dying/dying.c"), "hold", 8)
    try:
        pid = int(holder.readline())
        daemon.settle()
        daemon.settle()
        resident = int(guest.run(f"grep VmRSS /proc/{pid}/status").split()[1]) * 1024
        ours = daemon.get("memory", match='{scene="hold"}').json()["all"]["last"]
    finally:
        holder.kill()
    assert ours == pytest.approx(resident, rel=0.15) and resident > 8 << 20


def test_a_crash_and_an_oom_kill_have_their_cause_and_stack(guest, scope, daemon):
    program = arm64_workload("dying/dying.c")
    guest.run(f"echo +memory >{CGROUP}/../cgroup.subtree_control; echo 24M >{CGROUP}/memory.max")
    try:
        for way in ["fault"], ["leak", 0]:
            scope.start(program, *way).communicate()
    finally:
        guest.run(f"echo max >{CGROUP}/memory.max")

    def both_told():
        daemon.settle()
        events = daemon.get("events").json()["events"]
        return len(events) >= 2 and {event["cause"]: event["stack"][-2:] for event in events}

    assert wait_for(both_told, "two events") == {
        "SIGSEGV": ["serve_request", "write_nowhere"],
        "cgroup_limit": ["leak", "fill_cache"],
    }
