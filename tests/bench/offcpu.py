"""What sampling waits costs: in a storm of switches, and with many threads."""

import contextlib
import os
import re
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness.daemon import Daemon
from harness.programs import wait_for, workload
from harness.scope import Scope
from harness.waiting import PIPES


@contextlib.contextmanager
def smolderd(pid, *flags, hook=""):
    env = os.environ | {"SMOLDER_OFFCPU_HOOK": hook}
    with (
        tempfile.TemporaryDirectory() as folder,
        Daemon(folder, "--pid", pid, *flags, env=env) as daemon,
    ):
        yield daemon


@contextlib.contextmanager
def offcputime(pid):
    def attached():
        assert peer.poll() is None, "offcputime exited"
        with contextlib.suppress(FileNotFoundError):
            return any("bpf_link" in os.readlink(fd).replace("-", "_") for fd in fds.iterdir())

    peer = subprocess.Popen(["/usr/sbin/offcputime", "-p", str(pid)], stdout=subprocess.DEVNULL)
    fds = Path(f"/proc/{peer.pid}/fd")
    try:
        wait_for(attached, "offcputime to attach")
        yield
    finally:
        peer.send_signal(signal.SIGKILL)
        peer.wait()


TOOLS = {
    "nothing": contextlib.nullcontext,
    "Smolder": smolderd,
    "Smolder, forced to `sys_exit`": lambda pid: smolderd(pid, hook="sys_exit"),
    "`offcputime`": offcputime,
}


def round_trip(tool, loops):
    """Microseconds for two switches."""
    cpu = max(os.sched_getaffinity(0))
    bench = f"read x; exec taskset -c {cpu} perf bench sched pipe --threaded --loop {loops}"
    with Scope() as scope:
        process = scope.start("sh", "-c", bench, **PIPES)
        with tool(process.pid):
            output, _ = process.communicate("\n")
    return float(re.search(r"([\d.]+) usecs/op", output)[1])


def storm(rounds, loops):
    times = {name: [] for name in TOOLS}
    for _ in range(rounds):
        for name, tool in TOOLS.items():
            times[name].append(round_trip(tool, loops))
    medians = {name: statistics.median(values) for name, values in times.items()}
    base = medians["nothing"]
    lines = [
        "| Profiler | Round trip, µs (range) | Slower by | Added, against `offcputime` |",
        "|---|---|---|---|",
    ]
    for name, median in medians.items():
        spread = f"{min(times[name]):.2f}-{max(times[name]):.2f}"
        ratio = (median - base) / (medians["`offcputime`"] - base)
        lines.append(
            f"| {name} | {median:.2f} ({spread}) | {median / base - 1:.0%} | {ratio:.2f} |"
        )
    method = (
        f"`perf bench sched pipe --threaded` on one CPU: medians of {rounds} interleaved runs of "
        f"{loops:,} round trips, with each profiler at its defaults and limited to that process."
    )
    return "\n".join([*lines, "", method])


def spent(status):
    return status["overhead"]["cpu_seconds"]


def after_a_bucket(daemon, bucket):
    """Sleeps, since polling would be counted as the daemon's cost."""
    time.sleep(bucket - time.time() % bucket + 0.9)
    return daemon.get("status").json()


def crowd_row(threads, period, bucket):
    with Scope() as scope:
        crowd = scope.start(workload("crowd.c"), threads, period, **PIPES)
        crowd.stdout.readline()
        with smolderd(crowd.pid, "--bucket", f"{bucket}s") as daemon:
            time.sleep(2)
            before, after = after_a_bucket(daemon, bucket), after_a_bucket(daemon, bucket)
    seconds = after["last_bucket_end"] - before["last_bucket_end"]
    share = (spent(after) - spent(before)) / seconds / after["sampling"]["cpus"]
    rate = (after["offcpu"]["captures"] - before["offcpu"]["captures"]) / seconds
    what = f"waking every {period * 1000:.0f} ms" if period else "asleep"
    threshold = after["offcpu"]["threshold"] / 1e9
    return f"| {threads:,} {what} | {share:.3%} | {rate:,.0f} | {threshold:.2f} s |"


def crowds(cases, bucket):
    lines = [
        "| Threads | Cost, of the machine | Waits stored a second | Threshold |",
        "|---|---|---|---|",
    ]
    method = (
        f"One bucket of {bucket} s, after the first. Each thread has a stack of its own. "
        "The cost is the CPU time of both processes and of taking stacks in BPF, but not that of "
        "the per-switch hooks."
    )
    return "\n".join([*lines, *(crowd_row(*case, bucket) for case in cases), "", method])


def run(quick: bool) -> str:
    if quick:
        return storm(3, 100_000) + "\n\n" + crowds([(2000, 0.05)], bucket=5)
    cases = [(2000, 0.05), (10000, 0)]
    return storm(5, 200_000) + "\n\n" + crowds(cases, bucket=10)
