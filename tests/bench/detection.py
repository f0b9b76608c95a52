"""What a comparison finds and how often it cries wolf: in simulations, and on live programs."""

import itertools
import json
import socket
import subprocess
import tempfile
import time

from harness.daemon import Daemon
from harness.programs import BUILD, ROOT, wait_for, workload
from harness.scope import Scope

DRIVER = BUILD / "bench" / "detection_bench"
BUCKETS = 60
RISES = (0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10)


def simulate(runs, samples=2000, quick=0.08, slow=0.08, share=0.04, rise=0):
    arguments = map(str, (runs, samples, quick, slow, share, rise))
    return json.loads(subprocess.check_output([DRIVER, *arguments]))


def drift_table(runs):
    lines = [
        "| Drift of load and mix | False alarms | z-test's | +30% in a 4% function named first "
        "| z-test's | Interval holds the truth |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for name, quick, slow in (
        ("8%, quick", 0.08, 0),
        ("8%, slow", 0, 0.08),
        ("8%, both", 0.08, 0.08),
        ("20%, both", 0.2, 0.2),
    ):
        same = simulate(runs, quick=quick, slow=slow)
        planted = simulate(runs, quick=quick, slow=slow, rise=0.3)
        counts = (same["alarms"], same["z_alarms"], planted["named"], planted["z_named"])
        shares = [*(count / runs for count in counts), planted["covered"] / planted["named"]]
        lines.append(f"| {name} | " + " | ".join(f"{share:.1%}" for share in shares) + " |")
    return "\n".join(lines)


def smallest_rise(runs, samples, share):
    for rise in RISES:
        if simulate(runs, samples / BUCKETS, share=share, rise=rise)["named"] >= 0.9 * runs:
            return f"+{rise:.0%}"
    return "none"


def reach_table(runs):
    shares = (0.01, 0.04, 0.2)
    lines = [
        "| Samples in the base | " + " | ".join(f"A {s:.0%} function" for s in shares) + " |",
        "|--:|--:|--:|--:|",
    ]
    for samples in (1000, 3000, 10_000, 30_000, 120_000, 1_000_000):
        cells = [smallest_rise(runs, samples, share) for share in shares]
        lines.append(f"| {samples:,} | " + " | ".join(cells) + " |")
    return "\n".join(lines)


def timed(daemon, action):
    """Runs an action, and returns the whole buckets within it."""
    start = time.time()
    action()
    end = time.time()
    daemon.settle()
    return int(start) + 1, int(end)


def compare(daemon, comm, base, target):
    window = {"base_from": base[0], "base_to": base[1], "from_": target[0], "to": target[1]}
    return daemon.get("diff", match=f'{{comm="{comm}"}}', **window).json()


def run_redis(scope, folder, seconds):
    """A fresh server, under a client that is outside the profiled scope."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    flags = ("--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder)
    server = scope.start("redis-server", *flags, stdout=subprocess.DEVNULL)
    ping = ["redis-cli", "-p", port, "ping"]
    wait_for(lambda: b"PONG" in subprocess.run(ping, capture_output=True).stdout, "redis")
    load = ["redis-benchmark", "-p", port, "-P", "16", "-r", "10000", "-n", "2000000000"]
    with subprocess.Popen(
        [*load, "set", "key:__rand_int__", "x"], stdout=subprocess.DEVNULL
    ) as client:
        time.sleep(seconds)
        client.terminate()
    server.terminate()
    server.wait()


def live_row(name, replies, expected):
    decided = [reply for reply in replies if reply["verdict"] != "inconclusive"]
    exact = sum([row["function"] for row in reply["findings"]] == expected for reply in decided)
    samples = sum(reply["target"]["samples"] for reply in replies) // len(replies)
    return f"| {name} | {len(replies)} | {len(decided)} | {exact} | {samples:,} |"


def live_table(runs, seconds):
    with Scope() as scope, tempfile.TemporaryDirectory() as folder:
        flags = ("--cgroup", scope.path, "--bucket", "1s", "--frequency", 997, "--no-offcpu")
        with Daemon(folder, *flags) as daemon:
            redis = [timed(daemon, lambda: run_redis(scope, folder, seconds)) for _ in range(runs)]
            builds = [workload("releases.c", f"-DSLOWDOWN={n}", name="shop") for n in (0, 0, 40)]
            shop = [timed(daemon, lambda b=build: scope.run(b, seconds)) for build in builds]
            pairs = itertools.combinations(redis, 2)
            same = [compare(daemon, "redis-server", *pair) for pair in pairs]
            steady = [compare(daemon, "shop", *shop[:2])]
            planted = [compare(daemon, "shop", base, shop[2]) for base in shop[:2]]
    return "\n".join(
        [
            "| Live program | Pairs | Conclusive | Right findings and no others | Samples a side |",
            "|---|--:|--:|--:|--:|",
            live_row("redis-server, restarted: none expected", same, []),
            live_row("A small service, run twice: none expected", steady, []),
            live_row("The same with +40% in a 15% function", planted, ["encode"]),
        ]
    )


def run(quick: bool) -> str:
    subprocess.run(["make", "-s", "-C", ROOT, DRIVER.relative_to(ROOT)], check=True)
    runs, reach_runs, redis_runs, seconds = (40, 10, 2, 4) if quick else (400, 40, 5, 12)
    return (
        f"{drift_table(runs)}\n\n{runs} seeded pairs a cell: 200 functions under 10 handlers, ten "
        "minutes a side, 2,000 samples a bucket against 4,000. Slow drift has a memory of five "
        "minutes. The z-test compares shares of the totals, corrected for 200 functions.\n\n"
        f"{reach_table(reach_runs)}\n\nThe smallest rise that is named first in 90% of "
        f"{reach_runs} such pairs, with both drifts at 8%.\n\n"
        f"{live_table(redis_runs, seconds)}\n\nRuns of {seconds} s at 997 Hz in buckets of 1 s; "
        "redis serves pipelined SETs from redis-benchmark."
    )
