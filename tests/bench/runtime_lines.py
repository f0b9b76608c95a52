"""What lines cost in Python, Node and Java servers, and Python's beside py-spy's."""

import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from bench import jvm, node, python
from harness import folded, peers
from harness.daemon import Daemon
from harness.node import NODES
from harness.programs import ROOT, SMOLDERD, wait_for
from harness.python import DEBIAN_PYTHON
from harness.running_lines import placed_stacks
from harness.scope import Scope

RELEASED = Path("build/released/build/smolderd")
# A daemon that records no lines.
WITHOUT_LINES = Path(os.environ.get("WITHOUT_LINES", ROOT / RELEASED))
FREQUENCY = 199
BUCKET = 4


def start_python(scope: Scope, clients: Scope) -> subprocess.Popen:
    command = DEBIAN_PYTHON, python.SERVER
    server = scope.start(*command, "asyncio", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    clients.start(*command, "load", server.stdout.readline(), stderr=subprocess.DEVNULL)
    return server


SERVERS = {
    "Python": start_python,
    "Node": lambda scope, clients: node.start_server(scope, clients, (NODES[0],)),
    "Java": jvm.start_server,
}


def after_a_bucket(daemons: list[Daemon]) -> list[dict]:
    """Sleeps, since polling would be counted as the daemons' cost."""
    time.sleep(BUCKET - time.time() % BUCKET + 2)
    return [daemon.get("status").json() for daemon in daemons]


def seconds_a_sample(before: dict, after: dict) -> float:
    def grown(part: str, name: str) -> float:
        return after[part][name] - before[part][name]

    samples = grown("sampling", "stored") + grown("offcpu", "stored")
    return grown("overhead", "cpu_seconds") / samples


def share_with_lines(daemon: Daemon, since: int) -> str:
    """Of the frames that have a source file in the server's language."""
    frames = {"leaves": Counter(), "callers": Counter()}
    for stack, weight in placed_stacks(daemon, from_=since).items():
        own = [x for x in stack if re.search(r"\.(py|c?js|java)$|^node:", x.file)]
        for x in own:
            frames["leaves" if x is own[-1] else "callers"][x.line > 0] += weight
    return " and ".join(f"{count[True] / count.total():.1%}" for count in frames.values())


def beside_py_spy(daemon: Daemon, pid: int, folder: Path, seconds: int) -> str:
    """py-spy's active threads are running or runnable."""
    began, file = time.time(), folder / "py-spy.folded"
    flags = "--pid", pid, "--format=raw", "--rate", FREQUENCY, "--duration", seconds
    python.py_spy("record", *flags, "--output", file)
    window = {"from_": int(began), "to": int(time.time())}
    daemon.settle()
    theirs = peers.renamed(
        folded.parse(file.read_text()), lambda x: x.rstrip(")").split("(")[-1].split("/")[-1]
    )
    ours = peers.renamed(
        placed_stacks(daemon, **window)
        + placed_stacks(daemon, kind="offcpu", match='{wait="runqueue"}', **window),
        lambda x: x.file.endswith(".py") and f"{Path(x.file).name}:{x.line}",
    )
    gaps = [peers.largest_gap(ours, theirs, total=total) for total in (False, True)]
    return (
        f"Beside py-spy for {seconds} s, Python's top ten lines differ by at most "
        "{:.1f} points in self time (`{}`), and {:.1f} in total time (`{}`).".format(
            *gaps[0], *gaps[1]
        )
    )


@dataclass
class Trial:
    seconds: dict[Path, float]  # for a sample, by daemon
    megabytes: dict[Path, float]
    with_lines: str
    note: str


def watch(name: str, programs: tuple[Path, Path], buckets: int) -> Trial:
    with ExitStack() as running:
        scope, clients = running.enter_context(Scope()), running.enter_context(Scope())
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        flags = "--cgroup", scope.path, "--bucket", f"{BUCKET}s", "--frequency", FREQUENCY
        daemons = [
            running.enter_context(Daemon(folder / str(i), *flags, program=program))
            for i, program in enumerate(programs)
        ]
        server = SERVERS[name](scope, clients)
        wait_for(lambda: all("_[j]" in str(x.folded()) for x in daemons), "frames", timeout=120)
        before = after_a_bucket(daemons)
        time.sleep((buckets - 1) * BUCKET)
        after = after_a_bucket(daemons)
        ours = daemons[programs.index(SMOLDERD)]
        wants_peer = name == "Python" and ours is daemons[0]
        return Trial(
            dict(zip(programs, map(seconds_a_sample, before, after), strict=True)),
            {x: y["overhead"]["memory_bytes"] / 1e6 for x, y in zip(programs, after, strict=True)},
            share_with_lines(ours, int(before[0]["last_bucket_end"])),
            beside_py_spy(ours, server.pid, folder, 2 * BUCKET) if wants_peer else "",
        )


def measure(name: str, buckets: int, notes: list[str]) -> str:
    """The daemon whose BPF runs first warms the caches for the other, so each has that turn."""
    programs = SMOLDERD, WITHOUT_LINES
    trials = watch(name, programs, buckets), watch(name, programs[::-1], buckets)
    ours, theirs = (mean(trial.seconds[x] for trial in trials) for x in programs)
    memory = mean(x.megabytes[SMOLDERD] - x.megabytes[WITHOUT_LINES] for x in trials)
    notes.append(trials[0].note)
    return (
        f"| {name} | {ours * 1e6:.1f} µs | {theirs * 1e6:.1f} µs | {ours / theirs:.2f} "
        f"| {memory:+.1f} MB | {trials[0].with_lines} |"
    )


def run(quick: bool) -> str:
    if not WITHOUT_LINES.exists():
        subprocess.run(["make", "-s", RELEASED], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    buckets, notes = 1 if quick else 3, []
    lines = [
        "| Server | CPU a sample | Without lines | Ratio | Memory | Leaves, callers with lines |",
        "|---|---|---|---|---|---|",
        *(measure(name, buckets, notes) for name in SERVERS),
    ]
    method = (
        f"This daemon and one that records no lines watch the same {buckets * BUCKET} s of a busy "
        f"server, twice, at {FREQUENCY} Hz with {BUCKET} s buckets. The other is the last release, "
        "unless `WITHOUT_LINES` names one, so the ratio holds all else that has been added since. "
        "CPU is that of a daemon's processes and of taking stacks in BPF, over its samples on and "
        "off the CPU."
    )
    return "\n".join([*lines, "", " ".join(filter(None, [method, *notes]))])
