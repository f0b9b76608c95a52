"""Runs a daemon under process churn, querying clients, imports and a size cap. It fails unless
memory and descriptors stay flat, the cap holds, no bucket is missed and no request fails.

A second daemon then gets a thousand pushes a minute in place of the imports. It must do the same,
and evict nothing that it collected."""

import argparse
import itertools
import random
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from harness.daemon import Daemon
from harness.pushes import Pods
from harness.scope import Scope
from harness.service import collector_pid, process_status, scrape

MIB = 1 << 20
CLIENTS = 20
# The mean pause of each client and of the importer. A dashboard refreshes about as often.
QUERY_PAUSE, IMPORT_PAUSE = 5, 2
MAX_SIZE = 4 * MIB
# For each minute of the run with pushes: room for all that is collected, but not for them.
MAX_SIZE_A_MINUTE = 2 * MIB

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
    """The clients, and the importer or the pods that push, which run until the block ends."""

    def __init__(self, daemon, pushing):
        self.daemon = daemon
        self.outcomes = []
        self._done = threading.Event()
        steps = [(self._query, QUERY_PAUSE)] * CLIENTS + [(self._import, IMPORT_PAUSE)] * (
            not pushing
        )
        self._threads = [
            threading.Thread(target=self._repeat, args=(*step, random.Random(seed)))
            for seed, step in enumerate(steps)
        ]
        self._pods = Pods()
        self._threads += [
            threading.Thread(target=self._push, args=(i,)) for i in range(10 * pushing)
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

    def _attempt(self, step, *arguments):
        try:
            reply = step(*arguments)
            outcome = "ok" if reply.status == 200 else f"{reply.status} {reply.text.strip()}"
        except Exception as error:
            outcome = repr(error)
        self.outcomes.append(outcome)

    def _repeat(self, step, pause, chance):
        while not self._done.wait(chance.uniform(0, 2 * pause)):
            self._attempt(step, chance)

    def _push(self, first):
        """Every tenth push, each at its time however long the others took."""
        began = time.time()
        for number in itertools.count(first, 10):
            due = began + number * Pods.INTERVAL / Pods.COUNT
            if self._done.wait(due - time.time()):
                return
            self._attempt(self._pods.push, self.daemon, number, due)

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


def judge_service(scrapes, seconds, outcomes, cap):
    stored = scrapes[-1]["buckets_stored_total"] - scrapes[0]["buckets_stored_total"]
    whole = stored >= int(seconds) - 1 and not scrapes[-1]["buckets_dropped_total"]
    delays = sorted(metrics["bucket_delay_seconds"] for metrics in scrapes)
    yield whole, f"{stored:.0f} buckets of 1 s in {seconds:.1f} s"
    median = statistics.median(delays)
    yield delays[-1] < 1, f"bucket delay: median {median:.2f} s, most {delays[-1]:.2f} s"

    largest = max(metrics["store_bytes"] for metrics in scrapes)
    text = f"store: at most {largest / MIB:.1f} MiB, under a cap of {cap // MIB}"
    yield cap / 2 < largest <= cap, text
    for outcome, count in Counter(outcomes).most_common(10):
        yield outcome == "ok", f"{count} requests: {outcome}"


def judge_pushes(daemon, seconds):
    status = daemon.get("status").json()
    pushes = status["pushes"]
    rate = pushes["accepted"] / seconds * 60
    yield rate > 980, f"{rate:.0f} pushes a minute, stored in {pushes['records']} records"
    losses = {loss["cause"]: loss["count"] for loss in status["losses"]}
    evicted = {cause for cause in losses if cause.startswith("evicted") or "pushes" in cause}
    only_pushes = evicted and evicted <= {"evicted_pushes", "evicted_push_detail"}
    yield only_pushes, f"only pushes were evicted: {losses}"
    yield not daemon.get("imports").json()["imports"], "none is in the list of imports"


def soak(folder, scope, seconds, pushing):
    cap = int(MAX_SIZE + MAX_SIZE_A_MINUTE * seconds / 60 * pushing)
    flags = ["--cgroup", scope.path, "--bucket=1s", "--frequency=199", f"--max-size={cap}"]
    with Daemon(folder, *flags) as daemon:
        scope.start(Path(__file__).with_name("churn.sh"), folder)
        daemon.settle()
        began = time.monotonic()
        measured = [measure(daemon)]
        with Load(daemon, pushing) as load:
            while time.monotonic() - began < seconds:
                time.sleep(0.7)
                measured.append(measure(daemon))
            elapsed = time.monotonic() - began
        readings, scrapes = zip(*measured, strict=True)
        yield from judge_growth(readings)
        yield from judge_service(scrapes, elapsed, load.outcomes, cap)
        yield from judge_pushes(daemon, elapsed) if pushing else ()
        yield daemon.stop() == 0, f"a clean exit; the log:\n{daemon.log}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="for each daemon; at least 2")
    parser.add_argument("--only", choices=["imports", "pushes"])
    arguments = parser.parse_args()
    if arguments.minutes < 2:
        parser.error("the store takes longer than that to reach its cap")
    failed = False
    for load in [arguments.only] if arguments.only else ["imports", "pushes"]:
        print(f"With {load}:", flush=True)
        with tempfile.TemporaryDirectory() as folder, Scope() as scope:
            for passed, text in soak(Path(folder), scope, arguments.minutes * 60, load == "pushes"):
                print("ok  " if passed else "FAIL", text)
                failed |= not passed
    sys.exit(failed)


if __name__ == "__main__":
    main()
