"""Off-CPU and wall time, against workloads that time themselves."""

import functools
import os
import re
import subprocess
import time

import pytest

from harness import folded
from harness.daemon import Daemon
from harness.programs import BUILD, smolder, wait_for, workload
from harness.scope import Scope
from harness.waiting import (
    CAUSES,
    PIPES,
    QUICK,
    by_root,
    check_thread,
    full_steps,
    self_timings,
    thread_time,
    warm_up,
    within,
)

TINY = 100e-6


@pytest.fixture(scope="module", autouse=True)
def rare_wait(tmp_path_factory):
    """It takes long and needs little CPU, so it runs beside the other tests."""
    with (
        Scope() as scope,
        Daemon(tmp_path_factory.mktemp("rare"), "--cgroup", scope.path) as daemon,
    ):
        waits = workload("waits.c")
        yield daemon, scope.start(waits, 5, TINY, "", "rare", stdout=subprocess.PIPE)


@pytest.fixture(scope="module", params=["", "sys_exit"], ids=["best_hook", "sys_exit"])
def timed_run(request, tmp_path_factory):
    env = os.environ | {"SMOLDER_OFFCPU_HOOK": request.param}
    on_disk = BUILD / f"fsync-{os.getpid()}"  # /tmp may be in memory
    folder = tmp_path_factory.mktemp("waits")
    flags = "--bucket=1s", "--frequency=999"
    with Scope() as scope, Daemon(folder, "--cgroup", scope.path, *flags, env=env) as daemon:
        run_waits = functools.partial(scope.run, workload("waits.c"))
        began = warm_up(daemon, run_waits)
        output = run_waits(3, TINY, on_disk, *CAUSES, *["runnable"] * 3)
        on_disk.unlink()
        daemon.settle()
        assert request.param in daemon.get("status").json()["offcpu"]["hook"]
        yield daemon, self_timings(output), began


@pytest.mark.parametrize("name", CAUSES)
def test_time_off_the_cpu_has_its_length_place_and_cause(timed_run, name):
    daemon, timings, began = timed_run
    check_thread(daemon, name, timings[name], from_=began)


@pytest.mark.parametrize("name", CAUSES)
def test_time_on_and_off_the_cpu_is_elapsed_time(timed_run, name):
    daemon, timings, began = timed_run
    wall = folded.under(thread_time(daemon, name, from_=began), f"wait_{name}")
    assert wall == within(0.05, timings[name]["elapsed"])


def test_time_adds_up_for_a_thread_that_ticks_can_hardly_see(scope, start_daemon):
    daemon = start_daemon("--cgroup", scope.path, "--bucket=1s", "--frequency=999")
    run_waits = functools.partial(scope.run, workload("waits.c"))
    began = warm_up(daemon, run_waits)
    timing = self_timings(run_waits(3, TINY, "", "tiny_sleep"))["tiny_sleep"]
    daemon.settle()
    off, wall = (
        thread_time(daemon, "tiny_sleep", kind, from_=began) for kind in ("offcpu", "wall")
    )
    assert off.total() == within(0.03, timing["elapsed"] - timing["cpu"])
    assert wall.total() == within(0.03, timing["elapsed"])


def test_a_wait_has_one_stack_whether_it_ends_or_spans_a_bucket(timed_run):
    daemon, _, _ = timed_run
    stacks = thread_time(daemon, "long_sleep", kind="offcpu")
    asleep = [stack for stack in stacks if stack[0] == "sleep"]
    assert len(asleep) == 1, asleep
    assert "do_syscall_64_[k]" in asleep[0]
    assert not any(re.search("schedule|bpf", frame) for frame in asleep[0])


def test_a_thread_preempted_in_its_own_code_has_no_frames_of_the_interrupt(timed_run):
    daemon, _, _ = timed_run
    stacks = thread_time(daemon, "runnable", kind="offcpu")
    assert any(not stack[-1].endswith("_[k]") for stack in stacks if "wait_runnable" in stack)


def test_a_deadlock_from_before_the_daemon_is_in_every_bucket(scope, start_daemon):
    stuck = scope.start(workload("stuck.c"), stdout=subprocess.PIPE)
    assert stuck.stdout.readline() == "ready\n"
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "1s")
    wait_for(lambda: len(full_steps(daemon, '{wait="lock"}')) >= 3, "three buckets")

    assert set(full_steps(daemon, '{wait="lock"}')) == {2e9}
    assert set(full_steps(daemon, '{wait="child"}')) == {1e9}
    for name in ("transfer", "reconcile"):
        stacks = thread_time(daemon, name)
        assert folded.under(stacks, name) == folded.total(stacks) > 0
        assert not folded.under(stacks, "[truncated]")


def test_threads_moved_into_the_cgroup_are_followed(scope, profiler):
    with Scope() as outside:
        stuck = outside.start(workload("stuck.c"), stdout=subprocess.PIPE)
        assert stuck.stdout.readline() == "ready\n"
        (scope.path / "cgroup.procs").write_text(str(stuck.pid))
        wait_for(lambda: 2e9 in full_steps(profiler, '{wait="lock"}'), "both threads")

        (outside.path / "cgroup.procs").write_text(str(stuck.pid))
        profiler.settle()
        left = time.time()
        profiler.settle()
        assert not profiler.folded(kind="wall", from_=int(left))


def test_a_starved_thread_is_in_the_run_queue(scope, profiler):
    scope.start("taskset", "-c", min(os.sched_getaffinity(0)), workload("cpu_split.c"), 60)
    output = scope.run("chrt", "--idle", 0, workload("waits.c"), 1.5, TINY, "", "runnable")
    profiler.settle()
    check_thread(profiler, "runnable", self_timings(output)["runnable"])


def test_top_leads_past_an_idle_pool_to_the_database_call(scope, start_daemon):
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "1s")
    service = workload("pool_service.c")
    with Scope() as elsewhere:
        port = elsewhere.start(service, stdout=subprocess.PIPE).stdout.readline().strip()
        scope.run(service, 2, port)
    daemon.settle()

    causes = by_root(daemon.folded(kind="offcpu", group_by="wait", value="ns"))
    assert causes["network"] == within(0.1, 1.4e9)
    assert causes["idle"] > 30 * causes["network"]
    table = smolder("top", "--kind", "wall", "--server", daemon.url).stdout
    assert "query_database" in table[table.lower().index("hot spot") :]
    assert "idle" in table


def test_on_a_unix_socket_the_end_that_serves_is_idle_and_the_end_that_asks_waits(scope, profiler):
    ends = scope.start(workload("unix_ends.c"), stdout=subprocess.PIPE)
    assert ends.stdout.readline() == "ready\n"
    expected = {"parent": "network", "worker": "idle", "client": "network", "session": "idle"}
    for name, cause in expected.items():
        match = f'{{thread="{name}",wait="{cause}"}}'
        wait_for(lambda match=match: 1e9 in full_steps(profiler, match), f"{name} to be {cause}")


def test_a_noisy_process_raises_only_its_own_threshold(scope, start_daemon):
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "1s")
    run_waits = functools.partial(scope.run, workload("waits.c"))
    warm_up(daemon, run_waits)
    crowd = scope.start(workload("crowd.c"), 500, 0.05, **PIPES)
    assert crowd.stdout.readline() == "ready\n"
    daemon.settle()
    before = daemon.get("status").json()
    daemon.settle()
    # Two sleeps, each far below the crowd's threshold, which would miss them or overcharge them.
    output = run_waits(0.3, TINY, "", "long_sleep")
    daemon.settle()
    daemon.settle()
    after = daemon.get("status").json()

    offcpu, period = after["offcpu"], 10**9 // 49
    assert offcpu["threshold"] >= 32 * period
    assert offcpu["common_threshold"] == period
    # Unchecked, the crowd would take 10,000 stacks a second.
    seconds = after["last_bucket_end"] - before["last_bucket_end"]
    assert (offcpu["captures"] - before["offcpu"]["captures"]) / seconds < 5 * offcpu["budget"]
    check_thread(daemon, "long_sleep", self_timings(output)["long_sleep"])
    window = {"from_": before["last_bucket_end"], "to": after["last_bucket_end"]}
    dozing = folded.under(thread_time(daemon, "crowd", **window), "doze")
    assert dozing == within(0.25, 500 * seconds * 1e9)


def test_margins_hold_the_truth_while_the_threshold_rises(scope, start_daemon):
    """Many light samples come first, and then a few heavy ones carry most of the time."""
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "5s")
    napped = dict(map(str.split, scope.run(workload("ramp.c"), 4).splitlines()))
    daemon.settle()
    top = daemon.get("top", kind="wall", sort="total", limit=1000).json()
    rows = [row for row in top["functions"] if row["name"] in napped]
    held = [x for x in rows if abs(x["total"] - int(napped[x["name"]])) <= x["total_margin"]]
    assert len(rows) > 55
    assert len(held) >= 0.9 * len(rows)


def test_no_offcpu_leaves_waits_out(scope, start_daemon):
    daemon = start_daemon("--cgroup", scope.path, *QUICK, "--no-offcpu")
    scope.run(workload("waits.c"), 0.3, TINY, "", "long_sleep", "runnable")
    daemon.settle()
    assert daemon.get("status").json()["offcpu"] is None
    assert not daemon.folded(kind="offcpu")
    assert folded.under(daemon.folded(), "wait_runnable")


def test_one_long_wait_among_50000_short_ones(rare_wait):
    daemon, process = rare_wait
    timings = self_timings(process.communicate(timeout=300)[0])
    daemon.stop()
    daemon.start()
    stacks = thread_time(daemon, "rare", kind="offcpu")
    whole, long = timings["rare"], timings["one_long"]["elapsed"]
    assert folded.under(stacks, "one_long") == within(0.05, long)
    assert folded.under(stacks, "many_short") == within(
        0.05, whole["elapsed"] - whole["cpu"] - long
    )
