"""1,000 simulated hosts on one ClickHouse server: ingest rate, bytes a sample, and query times.

The peer is the hosts' own stores: their size, and the time to ask each of them in turn.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from harness import clickhouse
from harness.daemon import Daemon
from harness.fleet import shipping, wait_until_shipped
from harness.programs import BUILD, ROOT

DRIVER = BUILD / "bench" / "fleet_bench"
SAMPLES = 1000  # in each bucket of 10 s
SERVICE = '{service="service-0"}'
QUERIES = {
    "Services by cores": ("labels/service/values", {}),
    "Chart by service": ("series", {"group_by": "service", "step": "5m"}),
    "Flame graph of one host": ("profile", {"match": '{host="host-7"}'}),
    "Flame graph of the largest service": ("profile", {"match": SERVICE}),
    "Top functions of everything": ("top", {}),
    "Release diff of the largest service": (
        "diff",
        {"match": SERVICE, "base": '{release="old"}', "target": '{release="new"}'},
    ),
}


def drive(*arguments) -> None:
    subprocess.run([DRIVER, *map(str, arguments)], check=True)


def cpu_seconds(process: subprocess.Popen) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def timed(server, action, *arguments, **params) -> tuple[float, float]:
    """The seconds that it took, and ClickHouse's CPU seconds meanwhile."""
    began, used = time.monotonic(), cpu_seconds(server.process)
    action(*arguments, **params)
    return time.monotonic() - began, cpu_seconds(server.process) - used


def disk_bytes(server, database: str, *tables: str) -> int:
    for table in tables:
        server.sql(f"OPTIMIZE TABLE {database}.{table} FINAL")
    names = ", ".join(f"'{table}'" for table in tables)
    return server.number(
        "SELECT sum(bytes_on_disk) FROM system.parts"
        f" WHERE active AND database = '{database}' AND table IN ({names})"
    )


def sizes(server, host: Daemon, buckets: int) -> list[str]:
    wait_until_shipped(host)
    subprocess.run(["sqlite3", host.db, f"VACUUM INTO '{host.db.with_name('copy')}'"], check=True)
    own = host.db.with_name("copy").stat().st_size
    figures = {
        "The host's own store": own,
        "On the wire": shipping(host)["bytes"],
        "ClickHouse: samples and records": disk_bytes(server, "one", "samples_2", "records_2"),
        "ClickHouse: stacks and frames": disk_bytes(server, "one", "stacks_2", "frames_2"),
    }
    return [
        f"| One host's first {buckets // 6} minutes | Bytes a sample | Against its own store |",
        "|---|--:|--:|",
        *(
            f"| {name} | {size / buckets / SAMPLES:.1f} | {size / own:.2f}× |"
            for name, size in figures.items()
        ),
    ]


def ingest(server, hosts: int, slot: int) -> list[str]:
    lines = [
        f"| From each of {hosts:,} hosts | Seconds | Samples a second | Times real time"
        " | ClickHouse's CPU for a host |",
        "|---|--:|--:|--:|--:|",
    ]
    for name, start, count, step in (
        ("Three 5-minute rollups, in full batches", slot - 900, 3, 300),
        ("A minute of buckets, in a batch of its own", slot, 6, 10),
    ):
        took, cpu = timed(server, drive, "ship", server.url, start, count, step, hosts)
        pace = count * step / took
        rate, each = pace * hosts * SAMPLES / 10, cpu / hosts * 1e3
        lines.append(f"| {name} | {took:.1f} | {rate:,.0f} | {pace:.1f}× | {each:.1f} ms |")
    return lines


def queries(server, reader: Daemon, host: Daemon, hosts: int, slot: int) -> list[str]:
    window = {"from_": slot - 900, "to": slot + 60}
    samples = reader.get("labels/service/values", **window).json()["samples"]
    assert samples == hosts * 96 * SAMPLES, samples
    entries = server.number("SELECT sum(length(stack_ids)) FROM smolder.samples_2")
    lines = [
        f"| 16 minutes: {samples:,} samples in {entries:,} entries | Seconds | ClickHouse's CPU"
        " | Against asking each host in turn |",
        "|---|--:|--:|--:|",
    ]
    for name, (route, params) in QUERIES.items():
        took, cpu = timed(server, reader.get, route, **window, **params)
        ratio = ""
        if "host" not in name and route != "diff":
            alone = min(timed(server, host.get, route, **window, **params)[0] for _ in range(3))
            ratio = f"{took / alone / hosts:.2f}×"
        lines.append(f"| {name} | {took:.2f} | {cpu:.2f} s | {ratio} |")
    return lines


def run(quick: bool) -> str:
    subprocess.run(["make", "-s", DRIVER.relative_to(ROOT)], cwd=ROOT, check=True)
    hosts, buckets = (100, 120) if quick else (1000, 180)
    slot = int(time.time() - 60) // 300 * 300
    with tempfile.TemporaryDirectory() as folder, clickhouse.running(folder) as (server,):
        own = Path(folder, "host")
        own.mkdir()
        drive("store", own / "smolder.db", slot + 60 - 10 * buckets, buckets)
        with (
            Daemon(
                own, "--no-collect", "--ship-to", server.url, "--clickhouse-database=one"
            ) as host,
            Daemon(Path(folder, "reader"), "--no-collect", "--fleet", server.url) as reader,
        ):
            tables = [
                sizes(server, host, buckets),
                ingest(server, hosts, slot),
                queries(server, reader, host, hosts, slot),
            ]
        version = server.sql("SELECT version()")[0][0]
    note = f"ClickHouse {version}. Each host has {SAMPLES:,} samples in 40 label sets every 10 s."
    return "\n\n".join([note, *("\n".join(table) for table in tables)])
