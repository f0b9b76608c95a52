"""A month of a modelled host's history: size, the writer's memory, and query times.

SMOLDER_BENCH_HOURS=48 makes all of the exact tiers out of real buckets, which takes much longer.
"""

import contextlib
import json
import os
import sqlite3
import subprocess
import tempfile
from pathlib import Path

from harness.programs import BUILD, ROOT

DRIVER = BUILD / "bench" / "store_bench"
HOSTS = {
    "modelled": "16 cores, stacks as N^0.6",
    "heavy": "16 cores, stacks as N^0.75",
    "large": "128 cores, 500 containers, 50,000 idle threads",
}
MIB = 1 << 20
DAY = 1440
# What the default cap of 2 GiB leaves for data, after the log's reserve and the headroom.
USABLE = (2048 - 64 - 4 - 64) * MIB


def drive(*arguments) -> dict:
    command = [DRIVER, *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def sizes(path: Path) -> dict:
    """Bytes of file for an hour of each exact tier and for one rollup, with SQLite's overhead."""
    with contextlib.closing(sqlite3.connect(path)) as db:

        def one(sql: str) -> float:
            return db.execute(sql).fetchone()[0] or 0

        names = one(
            "SELECT sum(pgsize) FROM dbstat WHERE name LIKE '%frames%' OR name LIKE '%sets%'"
        )
        payload = one("SELECT sum(size) FROM records") + one(
            "SELECT sum(length(nodes) + length(waits)) FROM chunks"
        )
        overhead = (one("SELECT sum(pgsize) FROM dbstat") - names) / payload
        real = "FROM records WHERE tier = 0 AND covered = 10000000000"
        hour = one(f"SELECT start / 3600000000000 {real} GROUP BY 1 HAVING count(*) = 360")
        within = f"start / 3600000000000 = {hour}"
        parts = {
            "buckets": f"SELECT sum(size) FROM records WHERE tier = 0 AND {within}",
            "minutes": f"SELECT sum(size) FROM records WHERE tier = 1 AND {within}",
            "trees": "SELECT sum(length(nodes) + length(waits)) FROM chunks"
            f" WHERE tree IN (SELECT tree FROM records WHERE {within})",
            "rollup": "SELECT max(size) FROM records WHERE tier >= 2",
        }
        return {"names": names} | {name: one(sql) * overhead for name, sql in parts.items()}


def describe_capacity(size: dict) -> tuple[float, str]:
    """A month's size with no cap, and what fits the default one, in the order that detail goes."""
    coarser = size["minutes"] + size["trees"]
    rollups = size["names"] + (8 * 24 + 30) * size["rollup"]
    month = rollups + 48 * (size["buckets"] + coarser)
    fine_hours = min(48, (USABLE - rollups - 48 * coarser) / size["buckets"])
    least = size["names"] + size["buckets"] + 7 * coarser + 48 * size["rollup"]
    days = (USABLE - least) / size["rollup"]
    kept = f"30 d with {fine_hours:.0f} h of buckets; " if fine_hours >= 1 else ""
    return month, f"{kept}{days:,.0f} d at most"


def measure(folder: Path, host: str, quick: bool) -> list[str]:
    path = folder / f"{host}.db"
    days = 0 if quick or host == "large" else 30
    hours = int(os.environ.get("SMOLDER_BENCH_HOURS", "0")) if days else 1
    filled = drive("fill", path, host, days, hours)
    size = sizes(path)
    exact_hour = size["buckets"] + size["minutes"] + size["trees"] + size["rollup"]
    month, capacity = describe_capacity(size)
    row = [
        HOSTS[host],
        f"{exact_hour / 360 / filled['samples_a_bucket']:.1f}",
        f"{month / MIB:,.0f} MiB",
        capacity,
        f"{filled['memory'] / 1e6:.1f} MB",
        f"{filled['add'] * 1000:.1f} / {filled['longest_step'] * 1000:.0f} ms",
    ]
    windows = [15, DAY, 30 * DAY] if days else [15, 60]
    times = [drive("query", path, minutes)["seconds"] for minutes in windows]
    shown = " / ".join(f"{time * 1000:.0f}" for time in times)
    if not days:
        return [*row, f"{shown} ms (15 min, 1 h)", "", ""]
    minutes = DAY if host == "modelled" else DAY // 8
    peer = drive("baseline", folder / f"{host}-rows.db", host, minutes)["seconds"] * DAY / minutes
    ratios = [f"{peer:.1f} s: {peer / times[1]:.0f}x", f"{times[2] / times[1]:.2f}x"]
    return [*row, f"{shown} ms", *ratios]


def run(quick: bool) -> str:
    subprocess.run(["make", "-s", "-C", ROOT, DRIVER.relative_to(ROOT)], check=True, stdout=2)
    header = [
        "Host",
        "Bytes a sample",
        "30 days",
        "Fits in 2 GiB",
        "Writer's memory",
        "Bucket / longest step",
        "Query of 15 min / 24 h / 30 d",
        "24 h by `GROUP BY`",
        "30 d against 24 h",
    ]
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(Path(folder), host, quick) for host in (["modelled"] if quick else HOSTS)]
        large = drive("import", Path(folder) / "import.db", "heavy", 10**6 * (1 if quick else 10))
    table = "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
    return (
        f"{table}\n\n"
        f"An import of {large['stacks']:,} stacks and its rollups took {large['seconds']:.1f} s; "
        f"a bucket waited for them {large['longest_wait'] * 1000:.0f} ms at most.\n\n"
        "Synthetic hosts, half busy at 49 Hz. Bytes a sample is one hour of 10 s buckets with its "
        "trees, rollups and SQLite's overhead, over its on-CPU samples; sizes for a month are "
        "worked out from that hour. The 16-core stores hold 30 days: 10 s buckets in the hours at "
        "a query's edges, and elsewhere longer, subsampled buckets. Queries merge "
        "the whole host into a named tree (best of 3). The baseline has a row for each stack and "
        "bucket and only sums by stack id; for the heavy tail it is 3 hours, times 8. Memory is "
        "peak RSS above the start, with the incoming bucket. Times are CPU time, "
        "with the files in the page cache."
    )
