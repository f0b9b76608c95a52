"""Erlang's stacks on an OTP server, its top ten beside perf's, and memory with ten machines."""

import contextlib
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from harness import peers, servers
from harness.daemon import Daemon
from harness.programs import WORKLOADS, wait_for
from harness.scope import Scope
from harness.stacks import TRUNCATED, is_all_named, user_stacks

FREQUENCY = 499
ORDER = "/api/shop:order"
FUNCTION = re.compile(r"\$?([^ :]+:[^ :].*/\d+)")


def serve(scope: Scope, folder: Path, name: str, *flags: str) -> servers.Server:
    port = servers.free_port()
    command = "erl", *flags, "-noinput", "-run", "shop", "main", port
    process = scope.start(*command, below=f"{name}.service", cwd=folder, stdout=subprocess.DEVNULL)
    server = servers.Server(name, port, process)

    def answers():
        """It listens before it is ready, and its first request loads many modules."""
        with contextlib.suppress(OSError):
            server.get(ORDER)
            return True

    wait_for(answers, "a reply", timeout=120)
    return server


def load(server: servers.Server, seconds: int, *before) -> int:
    command = *map(str, before), "wrk", "-t1", "-c16", f"-d{seconds}s", server.url(ORDER)
    report = subprocess.check_output(command, text=True)
    refused = re.search(r"3xx responses: (\d+)", report)
    return int(re.search(r"(\d+) requests in", report)[1]) - int(refused[1] if refused else 0)


def warm_up(daemon: Daemon, server: servers.Server) -> dict:
    load(server, 2)
    daemon.settle()
    return {"match": server.match, "from_": int(daemon.get("status").json()["last_bucket_end"])}


def function(name: str) -> str | None:
    """perf's names start with a $, and some of their atoms are quoted."""
    found = FUNCTION.match(name.replace("'", ""))
    return found and found[1]


def read_perf(data: Path) -> Counter:
    script = "perf", "script", "-i", data, "--no-inline", "-F", "comm,ip,sym"
    text = subprocess.check_output(script, text=True, errors="replace")
    samples = (re.findall(r"^\s+[0-9a-f]+ (.*)$", x, re.MULTILINE) for x in text.split("\n\n"))
    return Counter(tuple(frames[::-1]) for frames in samples)


def in_erlang(stacks: Counter) -> Counter:
    """Only samples in compiled code, since perf cannot step out of the distribution's C."""
    compiled = {s: n for s, n in stacks.items() if s and (s[-1][0] == "$" or "_[j]" in s[-1])}
    return peers.renamed(Counter(compiled), function)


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
    load(server, seconds, *record, "-p", pid, "--")
    daemon.settle()
    server.process.kill()
    ours, theirs = map(in_erlang, (user_stacks(daemon, **window), read_perf(data)))
    Path(f"/tmp/perf-{pid}.map").unlink()
    lines = [f"perf has {theirs.total()} samples in Erlang code, and Smolder {ours.total()}.", ""]
    lines += ["| Self time | perf | Smolder | Difference |", "|---|---|---|---|"]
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
        f"about {FREQUENCY} Hz. Shares are of the samples in compiled Erlang code."
    )
    return "\n\n".join([*parts, method])
