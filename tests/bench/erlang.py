"""Erlang's stacks on an OTP server, its top ten beside perf's, and memory with ten machines."""

import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from harness import peers, servers
from harness.daemon import Daemon
from harness.programs import WORKLOADS
from harness.scope import Scope
from harness.stacks import TRUNCATED, is_all_named, user_stacks

FREQUENCY = 499
FUNCTION = re.compile(r"\$?([^ :]+:[^ :].*?/\d+)")


def serve(scope: Scope, folder: Path, name: str, *flags: str) -> servers.Server:
    port = servers.free_port()
    command = "erl", *flags, "-noinput", "-run", "shop", "main", port
    server = servers.Server(name, port, scope.start(*command, below=f"{name}.service", cwd=folder))
    server.wait_until_listening()
    return server


def load(server: servers.Server, seconds: int) -> int:
    command = "wrk", "-t1", "-c4", f"-d{seconds}s", server.url("/api/shop:order")
    report = subprocess.check_output(command, text=True)
    assert "Non-2xx" not in report, report
    return int(re.search(r"(\d+) requests in", report)[1])


def warm_up(daemon: Daemon, server: servers.Server) -> dict:
    load(server, 2)
    daemon.settle()
    return {"match": server.match, "from_": int(daemon.get("status").json()["last_bucket_end"])}


def function(name: str) -> str | None:
    """perf quotes some atoms, and marks the jump at a function's start."""
    found = FUNCTION.match(name.replace("'", ""))
    return found and found[1]


def read_perf(data: Path) -> Counter:
    script = "perf", "script", "-i", data, "--no-inline", "-F", "comm,ip,sym"
    text = subprocess.check_output(script, text=True, errors="replace")
    samples = (re.findall(r"^\s+[0-9a-f]+ (.*)$", x, re.MULTILINE) for x in text.split("\n\n"))
    return Counter(tuple(frames[::-1]) for frames in samples)


def wholeness(scope: Scope, daemon: Daemon, folder: Path, seconds: int) -> str:
    server = serve(scope, folder, "plain")
    window = warm_up(daemon, server)
    requests = load(server, seconds)
    daemon.settle()
    server.process.kill()
    stacks, waits = (user_stacks(daemon, kind=kind, **window) for kind in ("cpu", "offcpu"))

    def share(stacks, wanted):
        return sum(n for stack, n in stacks.items() if wanted(stack)) / stacks.total()

    def is_whole(stack):
        return stack[0] != TRUNCATED and "[erlang]_[j]" not in stack

    return (
        f"With no flags, over {requests} requests: of {stacks.total()} samples, "
        f"{share(stacks, is_whole):.1%} are whole with every Erlang frame named, and "
        f"{share(stacks, lambda s: is_whole(s) and is_all_named(s)):.1%} with the native ones too. "
        f"Off-CPU, the first figure is {share(waits, is_whole):.1%}."
    )


def compare(scope: Scope, daemon: Daemon, folder: Path, seconds: int) -> str:
    server = serve(scope, folder, "mapped", "+JPperf", "map")
    window, data, pid = warm_up(daemon, server), folder / "perf.data", server.process.pid
    record = "perf", "record", "-qgNB", "-e", "cpu-clock", "-F", FREQUENCY - 8, "-o", data
    with subprocess.Popen(map(str, (*record, "-p", pid, "sleep", seconds))):
        load(server, seconds)
    daemon.settle()
    server.process.kill()
    ours = peers.renamed(user_stacks(daemon, **window), function)
    theirs = peers.renamed(read_perf(data), function)
    Path(f"/tmp/perf-{pid}.map").unlink()
    lines = ["| Self time | perf | Smolder | Difference |", "|---|---|---|---|"]
    for name, mine, peer in peers.top_ten(ours, theirs):
        lines.append(f"| `{name}` | {peer:.1f}% | {mine:.1f}% | {mine - peer:+.1f} |")
    return "\n".join(lines)


def memory(folder: Path) -> str:
    with Scope() as scope, Daemon(folder / "ten", "--cgroup", scope.path) as daemon:
        before = daemon.get("status").json()["overhead"]["memory_bytes"] / 1e6
        for server in [serve(scope, folder, f"shop{number}") for number in range(10)]:
            load(server, 2)
        daemon.settle()
        after = daemon.get("status").json()["overhead"]["memory_bytes"] / 1e6
    return (
        f"With ten such servers, at its default settings, the daemon grows from {before:.0f} MB to "
        f"{after:.0f} MB, BPF maps included."
    )


def run(quick: bool) -> str:
    seconds = 10 if quick else 30
    options = "--bucket=1s", f"--frequency={FREQUENCY}", "--preload-runtimes"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["erlc", "-o", folder, WORKLOADS / "erlang/shop.erl"], check=True)
        with Scope() as scope, Daemon(folder, "--cgroup", scope.path, *options) as daemon:
            parts = [part(scope, daemon, folder, seconds) for part in (wholeness, compare)]
        parts.append(memory(folder))
    method = (
        "A shop on OTP's httpd, xmerl and Mnesia, in the distribution's stripped Erlang. For the "
        "table it runs with `+JPperf map`, as perf needs, and both sample the same requests at "
        f"about {FREQUENCY} Hz. On both sides, native time goes to the Erlang function above it."
    )
    return "\n\n".join([*parts, method])
