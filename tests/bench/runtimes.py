"""The daemon's memory with none of the runtimes that it loads late, and with ten processes of each
all at once."""

import os
import tempfile
import time
from pathlib import Path

from harness import cost, dotnet, php, servers
from harness.daemon import Daemon
from harness.programs import wait_for
from harness.scope import Scope

COUNT = 10
PERL = """
    use Pod::Man;
    while (1) {
        Pod::Man->new->parse_from_file($INC{"Pod/Man.pm"}, "/dev/null");
        sleep 1;
    }"""
PHP = """<?php
    function words($text) { return array_count_values(str_word_count($text, 1)); }
    for ($i = 0; $i < 200; $i++) words(str_repeat("tea and cake ", 200));"""
ERLANG = """
    [begin lists:sort([rand:uniform() || _ <-
    lists:seq(1, 50000)]), timer:sleep(1000) end || _ <- lists:seq(1, 1000)]"""
ENDINGS = {"Ruby": ".rb)", "PHP": ".php)", "Perl": ".pm)", "Erlang": ".erl)", ".NET": "Shop.Orders"}


def start_all(scope: Scope, others: Scope, folder: Path) -> list[tuple]:
    """Gives each server, and a path to ask it for."""
    (folder / "index.php").write_text(PHP)
    socket = php.fpm(scope, folder, "pool", pool=f"pm.max_children={COUNT}")
    pages = [(php.behind_nginx(others, folder, socket, folder, keep=False), "/index.php")] * COUNT
    for number in range(COUNT):
        scope.start("perl", "-e", PERL, below=f"perl{number}.service")
        scope.start(
            "erl", "-noshell", "+sbwt", "none", "-eval", ERLANG, below=f"erl{number}.service"
        )
        pages.append((servers.puma(scope), "/search?q=tea"))
        pages[-1][0].wait_until_listening()
        if "DOTNETS" in os.environ:
            pages.append((dotnet.Server(scope, dotnet.installations()[0]), "/orders/1"))
    return pages


def run(quick: bool) -> str:
    lines = ["| | Memory | Verified instructions |", "|---|---|---|"]
    with (
        tempfile.TemporaryDirectory() as name,
        Scope() as scope,
        Scope() as others,
        Scope() as home,
    ):

        def row(title: str, daemon: Daemon) -> None:
            verified = daemon.get("status").json()["sampling"]["verified_instructions"]
            lines.append(f"| {title} | {cost.memory_bytes(home) / 1e6:.0f} MB | {verified:,} |")

        with cost.daemon_in(home, "--cgroup", scope.path) as daemon:
            scope.start("sleep", 1000)
            wait_for(lambda: daemon.folded(kind="offcpu", idle="show"), "a bucket")
            row("With none of them", daemon)
            pages = start_all(scope, others, Path(name))
            until = time.monotonic() + (25 if quick else 120)
            while time.monotonic() < until:
                for server, path in pages:
                    server.get(path)
            seen = " ".join({x for stack in daemon.folded() for x in stack if x.endswith("_[j]")})
            names = ", ".join(runtime for runtime, part in ENDINGS.items() if part in seen)
            row(f"With ten processes each of {names}", daemon)
    method = (
        "The daemon has its default settings. Its memory is that of its processes, with BPF maps "
        "in full. A runtime is listed only if its frames were seen; for .NET, name an installation "
        "in DOTNETS. The instructions are those of the largest program, on this machine's kernel."
    )
    return "\n".join([*lines, "", method])
