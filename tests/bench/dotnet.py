"""An ASP.NET Core server's stacks beside its own timings, and the daemon's memory with ten."""

import os
import re
import tempfile
from pathlib import Path

from harness.daemon import Daemon
from harness.dotnet import Dotnet, Server, installations, is_whole_and_named, step_shares
from harness.node import share
from harness.scope import Scope
from harness.stacks import user_stacks

FREQUENCY = 499


def is_all_named(stack: tuple) -> bool:
    return is_whole_and_named(stack) and not re.search(r"\+0x|\[\w+\.so", " ".join(stack))


def compare(folder: Path, dotnet: Dotnet, seconds: int) -> str:
    flags = "--bucket", "1s", "--frequency", FREQUENCY, "--preload-runtimes"
    with Scope() as scope, Daemon(folder, "--cgroup", scope.path, *flags) as daemon:
        server = Server(scope, dotnet)
        server.serve_for(seconds)  # until the JIT has nearly done
        daemon.settle()
        began = daemon.get("status").json()["last_bucket_end"]
        timings = server.serve_for(seconds)
        daemon.settle()
        stacks, ever = user_stacks(daemon, from_=began), user_stacks(daemon)
        waits = user_stacks(daemon, kind="offcpu", from_=began)
        server.stop()
    lines = [
        f"**.NET {dotnet.version}**: of {stacks.total()} samples, "
        f"{share(stacks, is_whole_and_named):.1%} are whole with every .NET frame named, and "
        f"{share(stacks, is_all_named):.1%} with every native one too. The first figure is "
        f"{share(ever, is_whole_and_named):.1%} from the server's start, and "
        f"{share(waits, is_whole_and_named):.1%} off-CPU.",
        "",
        "| Step, with its callees | By its own clock | Smolder | Difference |",
        "|---|---|---|---|",
    ]
    for step, (ours, its) in sorted(step_shares(stacks, timings).items(), key=lambda x: -x[1][1]):
        lines.append(f"| `{step}` | {its:.1%} | {ours:.1%} | {100 * (ours - its):+.1f} |")
    return "\n".join(lines)


def memory(folder: Path, dotnet: Dotnet, seconds: int) -> str:
    with Scope() as scope, Daemon(folder, "--cgroup", scope.path) as daemon:

        def megabytes() -> float:
            return daemon.get("status").json()["overhead"]["memory_bytes"] / 1e6

        before = megabytes()
        for server in [Server(scope, dotnet) for _ in range(10)]:
            server.serve_for(seconds / 5)
        daemon.settle()
        after = megabytes()
    return (
        f"With ten such servers, at its default settings, the daemon grows from {before:.0f} MB to "
        f"{after:.0f} MB, BPF maps included."
    )


def run(quick: bool) -> str:
    if "DOTNETS" not in os.environ:
        return "Not run: name an installation of .NET in DOTNETS, as `make test-dotnet` does."
    dotnet = installations()[0]
    seconds = 5 if quick else 15
    with tempfile.TemporaryDirectory() as name:
        parts = [part(Path(name) / part.__name__, dotnet, seconds) for part in (compare, memory)]
    method = (
        f"The server runs with no flags, under Smolder at {FREQUENCY} Hz. Each request takes ten "
        "steps, which time themselves by their thread's CPU clock. Shares are of all of the "
        "process's CPU time."
    )
    return "\n\n".join([*parts, method])
