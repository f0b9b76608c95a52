"""Runs a daemon under process churn, querying clients, imports and a size cap. It fails unless
memory and descriptors stay flat, the cap holds, no bucket is missed and no request fails."""

import argparse
import random
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from harness.daemon import Daemon
from harness.scope import Scope
from harness.service import collector_pid, process_status, scrape

MIB = 1 << 20
CLIENTS = 20
# The mean pause of each client and of the importer. A dashboard refreshes about as often.
QUERY_PAUSE, IMPORT_PAUSE = 5, 2
MAX_SIZE = 4 * MIB

QUERIES = [
    ("profile", {"from_": "2m"}),
    ("profile", {"from_": "2m", "kind": "wall", "format": "svg", "group_by": "comm"}),
    ("profile", {"from_": "1m", "format": "pprof"}),
    ("top", {"from_": "1h", "match": '{service="imported-0"}'}),
    ("series", {"from_": "1h", "group_by": "service"}),
    ("labels/comm/values", {}),
    ("diff", {"from_": "1m", "base_from": "2m", "base_to": "1m"}),
    ("releases", {}),
    ("status", {}),
    ("/metrics", {}),
    ("/", {}),
]


class Load:
    """The clients and the importer, which run until the block ends."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.outcomes = []
        self._done = threading.Event()
        steps = [(self._query, QUERY_PAUSE)] * CLIENTS + [(self._import, IMPORT_PAUSE)]
        self._threads = [
            threading.Thread(target=self._repeat, args=(*step, random.Random(seed)))
            for seed, step in enumerate(steps)
        ]

    def _query(self, chance):
        path, params = chance.choice(QUERIES)
        return self.daemon.request(path, headers={"Accept-Encoding": "gzip"}, **params)

    def _import(self, chance):
        def stack():
            return ";".join(f"step_{depth}_{chance.randrange(12)}" for depth in range(12))

        text = "".join(f"main;{stack()} {chance.randrange(1, 99)}\n" for _ in range(2000))
        labels = f'{{service="imported-{chance.randrange(20)}"}}'
        return self.daemon.request("import", text, labels=labels, time="now-5m")

    def _repeat(self, step, pause, chance):
        while not self._done.wait(chance.uniform(0, 2 * pause)):
            try:
                reply = step(chance)
                outcome = "ok" if reply.status == 200 else f"{reply.status} {reply.text.strip()}"
            except Exception as error:
                outcome = repr(error)
            self.outcomes.append(outcome)

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        for thread in self._threads:
            thread.join()


def descriptors(pid):
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def measure(daemon):
    metrics = scrape(daemon)
    reading = {"BPF maps, MiB": metrics['memory_bytes{part="bpf"}'] / MIB}
    for name, pid in [("server", daemon.process.pid), ("collector", collector_pid(daemon))]:
        reading[f"{name}'s memory, MiB"] = int(process_status(pid)["RssAnon"].split()[0]) / 1024
        reading[f"{name}'s descriptors"] = descriptors(pid)
    return reading, metrics


def floor_of(readings, name):
    """What is held between requests. Peaks belong to whichever queries happened to be running."""
    return statistics.quantiles([reading[name] for reading in readings], n=10)[0]


def judge_growth(readings):
    """The first third is left out: caches fill then, and the store grows to its cap."""
    third = len(readings) // 3
    for name in readings[0]:
        middle, last = floor_of(readings[third:-third], name), floor_of(readings[-third:], name)
        peak = max(reading[name] for reading in readings)
        yield last <= middle * 1.1 + 4, f"{name}: {middle:.1f}, then {last:.1f}; peak {peak:.1f}"


def judge_service(scrapes, seconds, outcomes):
    stored = scrapes[-1]["buckets_stored_total"] - scrapes[0]["buckets_stored_total"]
    whole = stored >= int(seconds) - 1 and not scrapes[-1]["buckets_dropped_total"]
    delays = sorted(metrics["bucket_delay_seconds"] for metrics in scrapes)
    yield whole, f"{stored:.0f} buckets of 1 s in {seconds:.1f} s"
    median = statistics.median(delays)
    yield delays[-1] < 1, f"bucket delay: median {median:.2f} s, most {delays[-1]:.2f} s"

    largest = max(metrics["store_bytes"] for metrics in scrapes)
    text = f"store: at most {largest / MIB:.1f} MiB, under a cap of {MAX_SIZE // MIB}"
    yield MAX_SIZE / 2 < largest <= MAX_SIZE, text
    for outcome, count in Counter(outcomes).most_common(10):
        yield outcome == "ok", f"{count} requests: {outcome}"


def soak(folder, scope, seconds):
    flags = ["--cgroup", scope.path, "--bucket=1s", "--frequency=199", f"--max-size={MAX_SIZE}"]
    with Daemon(folder, *flags) as daemon:
        scope.start(Path(__file__).with_name("churn.sh"), folder)
        daemon.settle()
        began = time.monotonic()
        measured = [measure(daemon)]
        with Load(daemon) as load:
            while time.monotonic() - began < seconds:
                time.sleep(0.7)
                measured.append(measure(daemon))
            elapsed = time.monotonic() - began
        readings, scrapes = zip(*measured, strict=True)
        yield from judge_growth(readings)
        yield from judge_service(scrapes, elapsed, load.outcomes)
        yield daemon.stop() == 0, f"a clean exit; the log:\n{daemon.log}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="at least 2")
    minutes = parser.parse_args().minutes
    if minutes < 2:
        parser.error("the store takes longer than that to reach its cap")
    with tempfile.TemporaryDirectory() as folder, Scope() as scope:
        results = list(soak(Path(folder), scope, minutes * 60))
    for passed, text in results:
        print("ok  " if passed else "FAIL", text)
    sys.exit(not all(passed for passed, _ in results))


if __name__ == "__main__":
    main()
