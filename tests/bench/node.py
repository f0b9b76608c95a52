"""Node's stacks and top ten beside `node --cpu-prof`, and the daemon's memory with ten Nodes."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from harness import peers
from harness.daemon import Daemon
from harness.node import NODES, Node, is_whole_and_named, share
from harness.programs import ROOT, WORKLOADS, wait_for
from harness.scope import Scope
from harness.stacks import user_stacks
from harness.waiting import PIPES

SERVER = WORKLOADS / "node" / "shop_server.cjs"
TSC = ROOT / "node_modules" / "typescript" / "bin" / "tsc"
FREQUENCY = 499
GC = "(garbage collector)"
NATIVE = "(program)"

Workload = Callable[[Scope, tuple, int], None]


def tsc(scope: Scope, node: tuple, _seconds: int) -> None:
    scope.run(*node, TSC, "--project", ROOT)


def start_server(scope: Scope, clients: Scope, node: tuple) -> subprocess.Popen:
    first, *_, last = (("taskset", "-c", cpu) for cpu in sorted(os.sched_getaffinity(0)))
    server = scope.start(*first, *node, SERVER, "serve", **PIPES)
    port = server.stdout.readline()
    clients.start(*last, node[0], SERVER, "load", port, stderr=subprocess.DEVNULL)
    return server


def http_server(scope: Scope, node: tuple, seconds: int) -> None:
    with Scope() as clients:
        server = start_server(scope, clients, node)
        time.sleep(seconds)
        server.communicate()


def plain(function: str, script: str) -> str:
    """V8's profiler has no class before a method's name."""
    function = re.sub(r"<anonymous>|<module>", "", function).rpartition(".")[2]
    return f"{function or '(anonymous)'} ({script.rpartition('/')[2]})"


def our_leaf(stack: tuple) -> str:
    if "[GC]" in stack:
        return GC
    for name in reversed(stack):
        if found := re.fullmatch(r"(.*) \((.*)\)_\[j\]", name):
            return plain(*found.groups())
    return NATIVE


def our_leaves(stacks: Counter, *, polling: bool) -> Counter:
    """Of the main thread. `polling` keeps the event loop's native work, which V8 calls idle."""
    leaves = Counter()
    for stack, weight in stacks.items():
        leaf = our_leaf(stack)
        if "_start" in stack and (polling or leaf != NATIVE or "uv__io_poll" not in str(stack)):
            leaves[(leaf,)] += weight
    return leaves


def their_leaves(profile: dict) -> Counter:
    """Time in native code and regular expressions goes to the JavaScript that called it."""
    parents = {child: node for node in profile["nodes"] for child in node.get("children", ())}
    nodes = {node["id"]: node for node in profile["nodes"]}
    leaves = Counter()
    for leaf, samples in Counter(profile["samples"]).items():
        node = nodes[leaf]
        name = node["callFrame"]["functionName"]
        while node and not node["callFrame"]["url"]:
            node = parents.get(node["id"])
        if node and name != GC:
            name = plain(node["callFrame"]["functionName"], node["callFrame"]["url"])
        if name != "(idle)":
            leaves[(name if node or name == GC else NATIVE,)] += samples
    return leaves


def warm_up(scope: Scope, daemon: Daemon, node: Node) -> int:
    """Gets Node's file read, and returns the time from which to query."""

    def has_frames():
        scope.run(node.path, WORKLOADS / "node" / "cart.js", "otherCode")
        daemon.settle()
        return "cart.js" in str(daemon.folded()) and not status()["symbols"]["pending"]

    def status():
        return daemon.get("status").json()

    wait_for(has_frames, "JavaScript frames", timeout=120)
    return int(status()["last_bucket_end"])


def compare(folder: Path, node: Node, workload: Workload, seconds: int) -> str:
    flags = "--bucket", "1s", "--frequency", FREQUENCY
    with Scope() as scope, Daemon(folder, "--cgroup", scope.path, *flags) as daemon:
        began = warm_up(scope, daemon, node)
        workload(scope, (node.path,), seconds)
        daemon.settle()
        stacks = user_stacks(daemon, from_=began)
        waits = user_stacks(daemon, kind="offcpu", from_=began)
        wall = daemon.folded(kind="wall", from_=began)
    with Scope() as scope:
        flags = "--cpu-prof", f"--cpu-prof-dir={folder}", "--cpu-prof-name=theirs"
        workload(scope, (node.path, *flags), seconds)
    theirs = their_leaves(json.loads((folder / "theirs").read_text()))
    alike = peers.shares(our_leaves(wall, polling=False))

    def all_named(stack):
        return is_whole_and_named(stack) and not re.search(r"\+0x|\[\w+\.so", " ".join(stack))

    lines = [
        f"**{workload.__name__}**, Node {node.version}: of all {stacks.total()} samples, "
        f"{share(stacks, is_whole_and_named):.1%} are whole with every JavaScript frame named, and "
        f"{share(stacks, all_named):.1%} with every native one too. Off-CPU, the first figure is "
        f"{share(waits, is_whole_and_named):.1%}.",
        "",
        "| Self time in the main thread | `--cpu-prof` | Smolder, CPU | Difference "
        "| Smolder, counted alike | Difference |",
        "|---|---|---|---|---|---|",
    ]
    for name, cpu, peer in peers.top_ten(our_leaves(stacks, polling=True), theirs):
        cells = (f"{ours:.1f}% | {ours - peer:+.1f}" for ours in (cpu, alike[name]))
        lines.append(f"| `{name}` | {peer:.1f}% | {' | '.join(cells)} |")
    return "\n".join(lines)


def memory(folder: Path, node: Node, seconds: int) -> str:
    with Scope() as scope, Scope() as clients, Daemon(folder, "--cgroup", scope.path) as daemon:

        def megabytes():
            return daemon.get("status").json()["overhead"]["memory_bytes"] / 1e6

        before = megabytes()
        for _ in range(5):
            start_server(scope, clients, (node.path,))
            scope.start(node.path, TSC, "--project", ROOT, "--watch", stdout=subprocess.DEVNULL)
        time.sleep(seconds)
        daemon.settle()
        after = megabytes()
        stacks = user_stacks(daemon)
    return (
        f"With five such servers and five `tsc --watch`, at its default settings, the daemon grows "
        f"from {before:.0f} MB to {after:.0f} MB, BPF maps included. Of {stacks.total()} samples, "
        f"{share(stacks, is_whole_and_named):.1%} are whole and named, counting those from before "
        "it had read Node's file."
    )


def run(quick: bool) -> str:
    if not TSC.exists():
        raise SystemExit("This benchmark needs tsc: run `npm ci`.")
    node = Node(NODES[0])
    seconds = 4 if quick else 10
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        parts = [compare(folder / x.__name__, node, x, seconds) for x in (tsc, http_server)]
        parts.append(memory(folder / "memory", node, seconds))
    method = (
        f"Each program runs twice: with no flags under Smolder at {FREQUENCY} Hz, and alone with "
        "`--cpu-prof`. On both sides, native time goes to the JavaScript function that called it, "
        "or else to `(program)`. `--cpu-prof` samples by the clock, so it also counts time in "
        "which the thread is blocked or waits for a CPU. Its `(idle)`, which is left out, includes "
        "the event loop's native work, such as reading and parsing requests. Counted alike is "
        "Smolder's wall time without that work. The server and its client have a CPU each: V8 "
        "samples from a thread, and where that must share with the client, its samples fall in "
        "step with the requests and shares move by up to 10 points."
    )
    return "\n\n".join([*parts, method])
