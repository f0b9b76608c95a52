"""What fine times add to a sample, and an hour's heatmap beside its flame graph."""

import contextlib
import json
import sqlite3
import subprocess
import tempfile
from pathlib import Path

from harness.cost import cpu_seconds, daemon_in
from harness.programs import BUILD, WORKLOADS, workload
from harness.python import DEBIAN_PYTHON
from harness.scope import Scope

DRIVER = BUILD / "bench" / "moments_bench"
HOSTS = {"modelled": "16 cores", "large": "128 cores, 50,000 idle threads"}


def bytes_of_times(store) -> int:
    with contextlib.closing(sqlite3.connect(f"file:{store}?mode=ro", uri=True)) as db:
        return db.execute("SELECT sum(length(times)) FROM bodies").fetchone()[0]


def whole_sample_seconds(seconds: int) -> float:
    """At 999 Hz, where a sample costs least, and without the timer's interrupt."""
    flags = "--frequency=999", "--bucket=1s"
    with (
        Scope() as home,
        Scope() as scope,
        daemon_in(home, "--cgroup", scope.path, *flags) as daemon,
    ):
        totals = []
        for length in (1, seconds):  # the first run has its files read
            scope.run(workload("cpu_split.c"), length)
            daemon.settle()
            sampling = daemon.get("status").json()["sampling"]
            totals.append((cpu_seconds(home) + sampling["bpf_seconds"], sampling["stored"]))
    return (totals[1][0] - totals[0][0]) / (totals[1][1] - totals[0][1])


def live_bytes(seconds: int) -> float:
    """Of two services that mostly wait, at the default settings."""
    with Scope() as home, Scope() as scope, daemon_in(home, "--cgroup", scope.path) as daemon:
        quiet = {"stdout": subprocess.DEVNULL}
        scope.start("node", WORKLOADS / "node/blocked_loop.cjs", seconds, 3000, **quiet)
        scope.run(DEBIAN_PYTHON, WORKLOADS / "python/cache_convoy.py", seconds)
        daemon.settle()
        return bytes_of_times(daemon.db) / daemon.get("top", kind="wall").json()["samples"]


def modelled_row(host: str, minutes: int, whole: float) -> str:
    with tempfile.TemporaryDirectory() as folder:
        stores = [Path(folder) / name for name in ("plain.db", "timed.db")]
        found = json.loads(subprocess.check_output([DRIVER, host, str(minutes), *stores]))
        grown = (stores[1].stat().st_size - stores[0].stat().st_size) / found["samples"]
    added = (found["timed"] - found["plain"]) / found["samples"]
    pairs = (
        f"{1000 * heatmap:.0f} / {1000 * flame:.0f} ms: {heatmap / flame:.2f}"
        for heatmap, flame in zip(found["heatmap"], found["flame"], strict=True)
    )
    cost = f"{grown:.2f} | {1e6 * added:.2f} µs: {added / whole:.1%}"
    return f"| {HOSTS[host]} | {minutes} | {cost} | {' | '.join(pairs)} |"


def run(quick: bool) -> str:
    whole = whole_sample_seconds(2 if quick else 5)
    return "\n".join(
        [
            "| Host | Minutes | Bytes added to a sample | CPU added "
            "| Heatmap / flame graph, as JSON | As SVG |",
            "|---|---|---|---|---|---|",
            modelled_row("modelled", 10 if quick else 60, whole),
            modelled_row("large", 1 if quick else 10, whole),
            "",
            "The [store's](#store) hosts, stored with fine times and without. Bytes are the growth "
            "of the file. CPU is all that follows the collector: passing a bucket on, finding "
            f"stalls and storing it. Its share is of the {1e6 * whole:.1f} µs that a live daemon "
            "and its BPF programs took for a sample at 999 Hz. Replies are the best of five, in "
            "CPU time.",
            "",
            f"On a live Node and a Python service, whose samples are mostly waits, times took "
            f"{live_bytes(8 if quick else 40):.2f} bytes a sample.",
        ]
    )
