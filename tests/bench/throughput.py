"""How much a default smolderd slows redis-server down, by paired runs."""

import contextlib
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness.daemon import Daemon
from harness.programs import wait_for
from harness.scope import Scope

CLIENTS = 50


def requests_a_second(socket, seconds):
    """By the server's own count."""

    def served():
        stats = subprocess.check_output(["redis-cli", "-s", socket, "info", "stats"], text=True)
        return int(stats.partition("total_commands_processed:")[2].split()[0]), time.monotonic()

    first, start = served()
    time.sleep(seconds)
    last, end = served()
    return (last - first) / (end - start)


def run(quick: bool) -> str:
    pairs, seconds = (3, 0.5) if quick else (24, 1)
    first, *_, last = sorted(os.sched_getaffinity(0))
    changes, plain = [], []
    with tempfile.TemporaryDirectory() as name, Scope() as scope:
        socket, quiet = Path(name, "redis.sock"), {"stdout": subprocess.DEVNULL}
        server = "redis-server", "--port", 0, "--unixsocket", socket, "--save", ""
        scope.start("taskset", "-c", first, *server, **quiet)
        wait_for(socket.exists, "redis to listen")
        load = "redis-benchmark", "-s", socket, "-c", CLIENTS, "-l", "-q", "-t", "set"
        scope.start("taskset", "-c", last, *load, "-n", 10**9, **quiet)
        for pair in range(pairs):
            rates = {}
            for profiled in (False, True) if pair % 2 else (True, False):
                with contextlib.ExitStack() as stack:
                    if profiled:
                        stack.enter_context(Daemon(name, "--cgroup", scope.path))
                    time.sleep(0.3)
                    rates[profiled] = requests_a_second(socket, seconds)
            plain.append(rates[False])
            changes.append(rates[True] / rates[False] - 1)
    low, middle, high = statistics.quantiles(changes)
    margin = 2 * statistics.stdev(changes) / pairs**0.5
    return (
        "| Requests a second, unprofiled | Mean change | Median | Middle half of the pairs |\n"
        "|---|---|---|---|\n"
        f"| {statistics.median(plain):,.0f} | {statistics.mean(changes):+.1%} ± {margin:.1%} "
        f"| {middle:+.1%} | {low:+.1%} to {high:+.1%} |\n\n"
        f"redis-benchmark with {CLIENTS} clients and no pipelining, on a Unix socket, with a CPU "
        f"each for it and the server. Both are profiled at the defaults. {pairs} pairs of "
        f"{seconds} s, in alternating order; the margin is two standard errors."
    )
