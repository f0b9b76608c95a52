"""What following sockets costs: for each call, and with many connections."""

import contextlib
import os
import socket
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from bench.offcpu import after_a_bucket
from harness import cost
from harness.programs import WORKLOADS, wait_for
from harness.python import DEBIAN_PYTHON
from harness.scope import Scope
from harness.waiting import PIPES

# The daemon's flags; None for no daemon.
ARMS = {"nothing": None, "without": ("--no-remote",), "with": ()}
CLIENTS = 50
BUCKET = 10
CONNECTIONS_OF_A_PROCESS = 5000


def start_redis(scope, folder, way):
    """A server and its load on one CPU. Returns the flags with which a client reaches it."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    path, pin = Path(folder, "redis.sock"), ("taskset", "-c", max(os.sched_getaffinity(0)))
    server = "redis-server", "--bind", "127.0.0.1", "--port", port, "--unixsocket", path
    scope.start(*pin, *server, "--save", "", stdout=subprocess.DEVNULL)
    wait_for(path.exists, "redis to listen")
    address = ("-p", str(port)) if way == "TCP" else ("-s", str(path))
    load = "redis-benchmark", *address, "-c", CLIENTS, "-l", "-q", "-t", "set", "-n", 10**9
    scope.start(*pin, *load, stdout=subprocess.DEVNULL)
    return address


def request_cost(scope, address, seconds):
    """The CPU time of both ends for one request, in microseconds. The hooks run within it."""

    def used():
        stats = subprocess.check_output(["redis-cli", *address, "info", "stats"], text=True)
        served = int(stats.partition("total_commands_processed:")[2].split()[0])
        return cost.cpu_seconds(scope), served

    time.sleep(0.1)
    first = used()
    time.sleep(seconds)
    last = used()
    return 1e6 * (last[0] - first[0]) / (last[1] - first[1])


def change(costs, arm, base):
    """In requests for a second of CPU time."""
    changes = [b / a - 1 for a, b in zip(costs[arm], costs[base], strict=True)]
    margin = 2 * statistics.stdev(changes) / len(changes) ** 0.5
    return f"{statistics.mean(changes):+.1%} ± {margin:.1%}"


def redis_row(way, rounds, seconds):
    costs = {arm: [] for arm in ARMS}
    with tempfile.TemporaryDirectory() as folder, Scope() as scope, Scope() as home:
        address = start_redis(scope, folder, way)
        for turn in range(rounds):
            for arm in reversed(ARMS) if turn % 2 else ARMS:
                with contextlib.ExitStack() as stack:
                    if ARMS[arm] is not None:
                        stack.enter_context(
                            cost.daemon_in(home, "--cgroup", scope.path, *ARMS[arm])
                        )
                        cost.wait_until_read(home)
                    costs[arm].append(request_cost(scope, address, seconds))
    plain = statistics.median(costs["nothing"])
    changes = change(costs, "with", "nothing"), change(costs, "with", "without")
    return f"| {way} | {plain:.1f} µs | {' | '.join(changes)} |"


def redis(rounds, seconds):
    return "\n".join([
        "| Socket | A request, unprofiled | Throughput, profiled | Against `--no-remote` |",
        "|---|---|---|---|",
        *(redis_row(way, rounds, seconds) for way in ("TCP", "Unix")),
        "",
        f"redis-server and redis-benchmark share a CPU, with {CLIENTS} clients and no pipelining, "
        "and both are profiled. Throughput is requests for a second of their CPU time. "
        f"{rounds} paired runs of {seconds} s, in alternating order; the margin is two standard "
        "errors.",
    ])  # fmt: skip


def connections_row(count, state):
    script = WORKLOADS / "remote" / "connections.py"
    with Scope() as scope, Scope() as home, cost.daemon_in(home, "--cgroup", scope.path) as daemon:
        for _ in range(count // CONNECTIONS_OF_A_PROCESS):
            holder = scope.start(DEBIAN_PYTHON, script, CONNECTIONS_OF_A_PROCESS, state, **PIPES)
            assert holder.stdout.readline(), "cannot open that many connections"
        cost.wait_until_read(home)
        since = after_a_bucket(daemon, BUCKET)["last_bucket_end"]
        before = cost.cpu_seconds(home)
        status = after_a_bucket(daemon, BUCKET)
        used = cost.cpu_seconds(home) - before
        assert not status["remote"]["unfollowed"]
        seen = daemon.get("series", kind="remote", from_=since, to=since + BUCKET).json()["total"]
    return f"| {count:,} {state} | {used / BUCKET:.2%} | {seen / BUCKET / 1e9:,.0f} |"


def connections(count, states):
    return "\n".join([
        "| Connections | The whole daemon, of a core | Calls seen waiting |",
        "|---|---|---|",
        *(connections_row(count, state) for state in states),
        "",
        f"Both ends of each connection are profiled. One bucket of {BUCKET} s, at the defaults.",
    ])  # fmt: skip


def run(quick: bool) -> str:
    if quick:
        return redis(2, 0.3) + "\n\n" + connections(5000, ["waiting"])
    return redis(10, 1) + "\n\n" + connections(50_000, ["idle", "waiting"])
