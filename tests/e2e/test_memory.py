"""Resident memory, against what the kernel says of the same processes in /proc."""

import re
import subprocess
from pathlib import Path

import pytest

from harness.daemon import Daemon
from harness.fleet import wait_until_shipped
from harness.programs import smolder, wait_for, workload
from harness.scope import Scope
from harness.service import scrape

MIB = 1 << 20
FLAGS = "--bucket", "1s"


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memory")
    with Scope() as scope, Daemon(folder, "--cgroup", scope.path, *FLAGS, "--no-offcpu") as daemon:
        yield scope, daemon


def start(scope, service, *arguments, processes=1):
    program = workload("dying/dying.c", "-g", name=service)
    process = scope.start(program, *arguments, stdout=subprocess.PIPE)
    return [int(process.stdout.readline()) for _ in range(processes)]


def kernel_says(pid, file, field):
    return 1024 * int(
        re.search(rf"^{field}:\s+(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.M)[1]
    )


def since_now(daemon):
    """A window in which the processes have not changed."""
    daemon.settle()
    began = daemon.get("status").json()["last_bucket_end"]
    daemon.settle()
    return {"from_": began, "to": daemon.get("status").json()["last_bucket_end"]}


def test_a_process_has_its_resident_size(stage):
    scope, daemon = stage
    (pid,) = start(scope, "lone", "hold", 64)
    asked = since_now(daemon) | {"match": '{service="lone"}'}
    resident = pytest.approx(kernel_says(pid, "status", "VmRSS"), abs=MIB)
    reply = daemon.get("memory", **asked).json()
    assert [(one["name"], one["last"]) for one in reply["series"]] == [(str(pid), resident)]
    assert reply["all"]["growth"] is None
    kinds = {kind["name"]: kind for kind in daemon.get("kinds", **asked).json()["kinds"]}
    assert [kinds["rss"][key] for key in ("unit", "aggregation", "total")] == [
        "bytes",
        "mean",
        resident,
    ]
    anonymous = daemon.folded(kind="rss", **asked)[("[anonymous]",)]
    assert anonymous == pytest.approx(kernel_says(pid, "status", "RssAnon"), abs=MIB)
    assert scrape(daemon)['service_resident_bytes{service="lone"}'] == resident
    # It did not run for most of this window, which takes nothing from its size.
    top = daemon.get("top", kind="rss", match=asked["match"]).json()
    assert top["total"] == pytest.approx(64 * MIB, rel=0.5)


def test_what_forked_workers_share_counts_once(stage):
    scope, daemon = stage
    pids = start(scope, "forking", "hold", 64, 4, processes=5)
    reply = daemon.get("memory", match='{service="forking"}', **since_now(daemon)).json()
    assert sum(kernel_says(pid, "status", "VmRSS") for pid in pids) > 380 * MIB
    assert reply["all"]["last"] == pytest.approx((64 + 4 * 16) * MIB, abs=4 * MIB)
    shares = {str(pid): kernel_says(pid, "smaps_rollup", "Pss") for pid in pids}
    assert {one["name"]: one["last"] for one in reply["series"]} == pytest.approx(shares, abs=MIB)


def test_a_leak_is_told(stage):
    scope, daemon = stage
    leaking = scope.start(workload("dying/dying.c", "-g", name="leaky"), "leak", 200_000)

    def told():
        daemon.settle()
        shown = smolder("memory", "--server", daemon.url, "--from", "2m").stdout
        return "keeps growing" in shown and shown

    shown = wait_for(told, "growth")
    leaking.kill()
    assert re.findall(r"^(\w+) keeps growing", shown, re.M) == ["leaky"]


def test_a_fleet_has_each_hosts_memory_and_crashes(fleet, scope):
    host = fleet.host("a", "--cgroup", scope.path, *FLAGS, "--no-offcpu")
    (pid,) = start(scope, "lone", "hold", 64)
    scope.start("prlimit", "--core=0", workload("dying/dying.c", "-g"), "fault").wait()
    window = since_now(host)
    wait_until_shipped(host)
    reader = fleet.reader()
    memory = reader.get("memory", match='{service="lone"}', **window).json()["all"]
    assert memory["last"] == pytest.approx(kernel_says(pid, "status", "VmRSS"), abs=MIB)
    (event,) = reader.get("events").json()["events"]
    assert event["labels"]["host"] == "a" and [event] == host.get("events").json()["events"]
