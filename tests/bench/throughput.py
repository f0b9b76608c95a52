"""How much a default smolderd slows redis-server down, by paired runs."""

import contextlib
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import cost
from harness.programs import wait_for
from harness.scope import Scope

CLIENTS = 50


def start_pair(scope, folder, cpu):
    """A server and its load on one CPU, which they keep busy. Returns its socket."""
    socket, quiet = Path(folder, f"redis{cpu}.sock"), {"stdout": subprocess.DEVNULL}
    server = "redis-server", "--port", 0, "--unixsocket", socket, "--save", ""
    scope.start("taskset", "-c", cpu, *server, **quiet)
    wait_for(socket.exists, "redis to listen")
    load = "redis-benchmark", "-s", socket, "-c", CLIENTS, "-l", "-q", "-t", "set", "-n", 10**9
    scope.start("taskset", "-c", cpu, *load, **quiet)
    return socket


def requests_a_second(sockets, seconds):
    """By the servers' own count."""

    def served(socket):
        stats = subprocess.check_output(["redis-cli", "-s", socket, "info", "stats"], text=True)
        return int(stats.partition("total_commands_processed:")[2].split()[0]), time.monotonic()

    before = list(map(served, sockets))
    time.sleep(seconds)
    spans = zip(before, map(served, sockets), strict=True)
    return sum((last - first) / (end - start) for (first, start), (last, end) in spans)


def run(quick: bool) -> str:
    pairs, seconds = (3, 0.5) if quick else (80, 1)
    cpus = sorted(os.sched_getaffinity(0))[:2]
    changes, plain = [], []
    with tempfile.TemporaryDirectory() as folder, Scope() as scope, Scope() as home:
        sockets = [start_pair(scope, folder, cpu) for cpu in cpus]
        for pair in range(pairs):
            rates = {}
            for profiled in (False, True) if pair % 2 else (True, False):
                with contextlib.ExitStack() as stack:
                    if profiled:
                        stack.enter_context(cost.daemon_in(home, "--cgroup", scope.path))
                        cost.wait_until_read(home)
                    time.sleep(0.1)
                    rates[profiled] = requests_a_second(sockets, seconds)
            plain.append(rates[False])
            changes.append(rates[True] / rates[False] - 1)
    low, middle, high = statistics.quantiles(changes)
    margin = 2 * statistics.stdev(changes) / pairs**0.5
    return (
        "| Requests a second, unprofiled | Mean change | Median | Middle half of the pairs |\n"
        "|---|---|---|---|\n"
        f"| {statistics.median(plain):,.0f} | {statistics.mean(changes):+.1%} ± {margin:.1%} "
        f"| {middle:+.1%} | {low:+.1%} to {high:+.1%} |\n\n"
        f"Each of two CPUs is kept busy by a redis-server and its redis-benchmark, with {CLIENTS} "
        "clients and no pipelining, on a Unix socket. All are profiled at the defaults, once their "
        f"files have been read. {pairs} pairs of {seconds} s, in alternating order; the margin is "
        "two standard errors."
    )
