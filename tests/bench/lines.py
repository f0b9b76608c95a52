"""What lines cost: real programs are profiled, and their samples stored with lines and without."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.fleet import disk_bytes
from bench.jvm import JDK, javac_command
from bench.node import TSC
from harness import clickhouse
from harness.cost import cpu_seconds
from harness.daemon import Daemon
from harness.fleet import wait_until_shipped
from harness.programs import BUILD, ROOT
from harness.python import DEBIAN_PYTHON
from harness.scope import Scope

DRIVER = BUILD / "bench" / "lines_bench"
FREQUENCY = 999
SMALL_HOST, LARGE_HOST = 490, 3920  # samples in a bucket: 2 and 16 cores, half busy at 49 Hz
CHECK_PYTHON = "import sys, tabnanny\nwhile True: tabnanny.check(sys.argv[1])"
FLEET_TABLES = "samples_2", "records_2", "stacks_2", "frames_2"


def programs(folder: Path) -> dict[str, list]:
    library = Path(os.__file__).parent
    return {
        "C: Smolder's store": [BUILD / "bench/store_bench", "fill", folder / "c", "heavy", 0, 9],
        "Go: its compiler": ["env", f"GOCACHE={folder}/go", "go", "build", "-p=1", "-a", "std"],
        "Python: `tabnanny`": [DEBIAN_PYTHON, "-c", CHECK_PYTHON, library],
        "Node: `tsc`": ["node", TSC, "--project", ROOT],
        "JVM: `javac`": [JDK / "bin/java", *javac_command(folder, "java.xml")],
    }


def record(folder: Path, command: list, samples: int, file: Path) -> int:
    """Runs the command until it has about that many samples, and gives their number."""
    with Scope() as scope:
        flags = "--cgroup", scope.path, "--bucket=2s", "--frequency", FREQUENCY, "--no-offcpu"
        with tempfile.TemporaryDirectory(dir=folder) as home, Daemon(home, *flags) as daemon:
            process = scope.start(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            while process.poll() is None and cpu_seconds(scope) * FREQUENCY < samples:
                time.sleep(0.5)
            daemon.settle()
            file.write_bytes(daemon.get("profile", format="pprof").body)
            return daemon.get("status").json()["sampling"]["stored"]


def used_bytes(store: Path) -> int:
    """Without the free room in pages, which in so short a history would hide what lines add."""
    query = "SELECT sum(pgsize - unused) FROM dbstat WHERE name != 'sqlite_schema'"
    return int(subprocess.check_output(["sqlite3", store, query]))


def replay(profile: Path, store: Path, way: str, buckets: int, samples: int) -> dict[str, float]:
    start = (int(time.time()) // 3600 - 2) * 3600
    command = [DRIVER, profile, store, way, start, buckets, samples]
    figures = json.loads(subprocess.check_output(list(map(str, command))))
    figures["cpu"] *= 1e6 / buckets / samples
    return figures | {"bytes": used_bytes(store) / buckets / samples}


def fleet_bytes(server: clickhouse.Server, home: Path, database: str) -> int:
    flags = "--no-collect", "--ship-to", server.url, "--clickhouse-database", database
    with Daemon(home, *flags) as daemon:
        wait_until_shipped(daemon)
    return disk_bytes(server, database, *FLEET_TABLES)


def compare(server: clickhouse.Server, profile: Path, buckets: int, samples: int) -> Iterator[str]:
    sides = []
    for way in "without", "with":
        home = Path(tempfile.mkdtemp(dir=profile.parent, prefix="replay_"))
        figures = replay(profile, home / "smolder.db", way, buckets, samples)
        if samples == SMALL_HOST:
            figures["fleet"] = fleet_bytes(server, home, home.name) / buckets / samples
        sides.append(figures)
    bare, lined = sides
    yield f"{bare['bytes']:.1f}, {lined['bytes'] / bare['bytes'] - 1:+.0%}"
    yield f"{lined['cpu'] - bare['cpu']:+.1f}"
    yield f"{(lined['memory'] - bare['memory']) / 1e6:+.1f}"
    yield f"{lined['query'] / bare['query']:.2f}×"
    yield f"{lined['query_lines'] / bare['query']:.1f}×"
    yield (
        f"{bare['fleet']:.0f}, {lined['fleet'] / bare['fleet'] - 1:+.0%}" if "fleet" in bare else ""
    )


def run(quick: bool) -> str:
    drivers = DRIVER.relative_to(ROOT), "build/bench/store_bench"
    subprocess.run(["make", "-s", *drivers], cwd=ROOT, check=True)
    rows = [
        "| Program | Host | Bytes a sample, and with lines | CPU a sample, µs | Memory, MB"
        " | A query without lines | With them | In a fleet: bytes a sample, and with lines |",
        "|---|---|--:|--:|--:|--:|--:|--:|",
    ]
    with tempfile.TemporaryDirectory() as name, clickhouse.running(name) as (server,):
        folder = Path(name)
        for program, command in programs(folder).items():
            profile = folder / "recorded.pprof"
            count = record(folder, command, 5_000 if quick else 30_000, profile)
            hosts = {f"2 cores, {count:,} samples once": (count // SMALL_HOST, SMALL_HOST)}
            if not quick:
                hosts["16 cores, an hour"] = 360, LARGE_HOST
            for host, size in hosts.items():
                rows.append(
                    f"| {program} | {host} | {' | '.join(compare(server, profile, *size))} |"
                )
    return "\n".join([*rows, "", METHOD])


METHOD = """\
Each program's samples are replayed into 10 s buckets twice, with their lines and without. The small
host takes each sample once. The large one goes through them many times, so it sees fewer new stacks
than a real one would. Bytes are all that the file holds, fine times included. CPU and peak memory
are what lines add to making, passing, storing and rolling up buckets. Query times are against the
same query of the store that has no lines."""
