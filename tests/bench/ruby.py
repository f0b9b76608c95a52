"""Ruby's stacks and top ten beside StackProf's, on a Sinatra application under Puma."""

import re
import tempfile
from pathlib import Path

from harness import folded, peers, servers
from harness.daemon import Daemon
from harness.scope import Scope
from harness.stacks import user_stacks

FREQUENCY = 499
PAGES = "/search?q=tea+cake", "/products"


def load(server: servers.Server, seconds: int) -> None:
    """Until the server has used that much CPU time."""
    until = peers.cpu_seconds(server.process.pid) + seconds
    while peers.cpu_seconds(server.process.pid) < until:
        for page in PAGES:
            server.get(page)


def plain(name: str, file: str) -> str:
    """StackProf gives a block its method's name. It takes the class from the receiver, and not
    from where the method is defined, so classes are left out except for methods in C."""
    name = re.sub(r"^(block( \(\d+ levels\))?|rescue|ensure) in ", "", name)
    name = name if file == "<cfunc>" else re.sub(r"^[\w:]+[#.]", "", name)
    return f"{name} ({Path(file).name})"


def our_name(name: str) -> str | None:
    found = re.fullmatch(r"(.*) \(([^:]*|<.*>)(:\d+)?\)_\[j\]", name)
    return "[GC]" if name == "[GC]" else found and plain(found[1], found[2])


def their_name(name: str) -> str | None:
    """StackProf shows a block that is written in C as a call of the method that made it."""
    function, _, file = name.rpartition(" @")
    if function == "Method#to_proc":
        return None
    return "[GC]" if function.startswith("(") else plain(function, file)


def compare(folder: Path, title: str, flags: tuple[str, ...], seconds: int) -> str:
    options = "--bucket=1s", f"--frequency={FREQUENCY}", "--preload-runtimes"
    with Scope() as scope, Daemon(folder, "--cgroup", scope.path, *options) as daemon:
        server = servers.puma(scope, *flags)
        server.wait_until_listening()
        load(server, 1)
        daemon.settle()
        began = int(daemon.get("status").json()["last_bucket_end"])
        server.get("/start")
        load(server, seconds)
        daemon.settle()
        stacks, waits = (user_stacks(daemon, from_=began, kind=x) for x in ("cpu", "offcpu"))
        theirs = peers.renamed(folded.parse(server.get("/stop").decode()), their_name)
    return peers.agreement(
        title, "StackProf", stacks, waits, peers.renamed(stacks, our_name), theirs
    )


def run(quick: bool) -> str:
    parts = []
    for title, flags in ("Interpreted", ()), ("YJIT", ("--yjit",)):
        with tempfile.TemporaryDirectory() as folder:
            parts.append(compare(Path(folder), title, flags, 5 if quick else 30))
    method = (
        "Debian's stripped Ruby, Puma and Sinatra serve tests/workloads/ruby/config.ru. Smolder, "
        f"at {FREQUENCY} Hz, and StackProf, at 250 Hz of CPU time, sample the same requests. On "
        "both sides a block counts as its method, and garbage collection as one function."
    )
    return "\n\n".join([*parts, method])
