"""Captures, as the collector records them."""

from collections import Counter

from harness import folded
from harness.programs import wait_for, workload
from harness.scope import Scope
from harness.waiting import PIPES, self_timings, within


def order(daemon, pid, seconds, frequency=999):
    return daemon.post("captures", pid=pid, seconds=seconds, frequency=frequency).json()["id"]


def outcome(daemon, number):
    def finished():
        reply = daemon.request(f"captures/{number}")
        return reply.status != 202 and reply

    return wait_for(finished, "the capture to end")


def samples(capture, thread):
    """(offset, duration, wait, names in the stack), in the capture's own order."""
    nodes = capture["nodes"]
    columns = (thread[name] for name in ("offset", "duration", "wait", "node"))
    for offset, duration, wait, node in zip(*columns, strict=True):
        names = set()
        while node > 0:
            names.add(capture["frames"][nodes["frame"][node]]["name"])
            node = nodes["parent"][node]
        yield offset, duration, capture["waits"][wait], names


def held(scope, *command):
    """A process that runs the command, under the same pid, once it is given a line."""
    script = 'echo; read x; exec "$@"'
    process = scope.start("sh", "-c", script, "sh", *command, **PIPES)
    process.stdout.readline()
    return process


def test_each_threads_time_is_all_there_and_the_totals_stay_right(scope, profiler):
    names = ("long_sleep", "pipe", "runnable")
    process = held(scope, workload("waits.c"), 4, 0, "", *names)
    bystander = scope.start(workload("cpu_split.c"), 0.2)
    process.stdin.write("\n")
    process.stdin.flush()
    wait_for(lambda: profiler.folded(kind="wall", focus="^wait_pipe$"), "it to start")
    fine, coarse = order(profiler, process.pid, 2), order(profiler, process.pid, 1, frequency=200)

    for number, length, frequency in ((fine, 2e9, 999), (coarse, 1e9, 200)):
        capture = outcome(profiler, number).json()
        assert (capture["length"], capture["frequency"], capture["lost"]) == (length, frequency, 0)
        assert {thread["pid"] for thread in capture["threads"]} == {process.pid} != {bystander.pid}
        assert capture["labels"]["service"] == "waits"
    capture = outcome(profiler, fine).json()
    threads = {thread["name"]: thread for thread in capture["threads"]}
    for name, cause in zip(names, ("sleep", "pipe", ""), strict=True):
        time_by_wait = Counter()
        for _, duration, wait, stack in samples(capture, threads[name]):
            time_by_wait[wait] += duration * (f"wait_{name}" in stack)
        assert time_by_wait.total() == within(0.15, 2e9), name
        assert time_by_wait[cause] > 0.9 * (time_by_wait.total() - time_by_wait["runqueue"])

    timings = self_timings(process.communicate(timeout=60)[0])
    profiler.settle()
    stacks = profiler.folded(kind="wall", value="ns")
    for name in names:
        assert folded.under(stacks, f"wait_{name}") == within(0.05, timings[name]["elapsed"])


def test_samples_keep_their_order_and_shutdown_ends_a_capture_early(scope, profiler):
    process = held(scope, workload("cpu_split.c"), 0.4)
    number = order(profiler, process.pid, 60)
    profiler.settle()
    process.communicate("\n", timeout=60)
    assert profiler.stop() == 0
    profiler.start()

    capture = outcome(profiler, number).json()
    assert capture["length"] < 60e9
    (thread,) = (thread for thread in capture["threads"] if thread["name"] == "cpu_split")
    phases = []
    for _, _, wait, stack in samples(capture, thread):
        for name in stack & {"sixty", "thirty", "ten"}:
            if not wait and phases[-1:] != [name]:
                phases.append(name)
    assert phases == ["sixty", "thirty", "ten"] * 2


def test_a_process_that_cannot_be_captured_is_named(scope, profiler):
    with Scope() as elsewhere:
        outsider = held(elsewhere, "true")
        refused = outcome(profiler, order(profiler, outsider.pid, 1))
        assert refused.status >= 400
        assert f"process {outsider.pid} has exited, or is outside" in refused.json()["error"]

    process = held(scope, "true")
    numbers = [order(profiler, process.pid, 60, frequency=10) for _ in range(4)]
    fifth = profiler.request("captures", b"", pid=process.pid, seconds=1)
    if fifth.status == 202:
        fifth = outcome(profiler, fifth.json()["id"])
    assert "4 captures" in fifth.json()["error"]
    assert all(profiler.request(f"captures/{number}").status == 202 for number in numbers)
