"""What a push costs the server and the store, beside the same profile's four types as imports."""

import tempfile
import time
from pathlib import Path

from harness.daemon import Daemon
from harness.programs import wait_for
from harness.pushes import HEAP_TYPES, Pods, wait_until_stored


def cpu_seconds(daemon):
    return daemon.get("status").json()["overhead"]["cpu_seconds"]


def settled_size(daemon):
    wait_until_stored(daemon)
    time.sleep(2)
    wait_for(lambda: not daemon.get("status").json()["rollups_pending"], "rollups", 600)
    cpu = cpu_seconds(daemon)
    daemon.stop()
    return cpu, daemon.db.stat().st_size


def as_imports(pods, daemon, number, until):
    pod = number % Pods.COUNT
    labels = f'{{service="pusher-{pod % 25}",pod="pod-{pod}",env="prod"}}'
    for pair in HEAP_TYPES.split():
        params = {"sample_type": pair.split("/")[0], "time": f"{until - 15:.3f}", "duration": "15s"}
        daemon.post("import", pods.heaps[pod % 25], labels=labels, **params)


def as_push(pods, daemon, number, until):
    assert pods.push(daemon, number, until).status == 200


def run(quick):
    pods, count = Pods(), 500 if quick else 2000
    began = time.time() // 3600 * 3600 - 3600
    size = sum(map(len, pods.heaps)) / len(pods.heaps)
    lines = [
        f"{count} heap profiles of {size / 1000:.0f} KB, with 300 stacks and four types, from",
        "250 pods, sent as fast as they are taken. The figures are for one profile, and include",
        "its rollups.",
        "",
        "| Sent as | Server's CPU, ms | Store, KB |",
        "|---|--:|--:|",
    ]
    for name, send in ("A push", as_push), ("Four imports", as_imports):
        with (
            tempfile.TemporaryDirectory() as folder,
            Daemon(Path(folder), "--no-collect") as daemon,
        ):
            for number in range(count):
                send(pods, daemon, number, began + 15 + number * Pods.INTERVAL / Pods.COUNT)
            cpu, size = settled_size(daemon)
        lines.append(f"| {name} | {cpu / count * 1000:.1f} | {size / count / 1000:.1f} |")
    return "\n".join(lines)
