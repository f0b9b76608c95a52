"""PHP's stacks and top ten beside Excimer's on MediaWiki, and memory with ten workers."""

import re
import subprocess
import tempfile
import time
import urllib.parse
import urllib.request
from collections import Counter
from pathlib import Path

from harness import peers, php
from harness.daemon import Daemon
from harness.scope import Scope
from harness.stacks import TRUNCATED, is_all_named, user_stacks

WIKI = Path("/usr/share/mediawiki")
FREQUENCY = 499
WARM_UP_REQUESTS = 60  # by when the JIT has done most of its compiling
EXCIMER = """<?php
$excimer = new ExcimerProfiler();
$excimer->setEventType(EXCIMER_CPU);
$excimer->setPeriod(0.004);
$excimer->setFlushCallback(
    fn ($log) => file_put_contents(__DIR__ . "/theirs", $log->formatCollapsed(), FILE_APPEND), 1e6
);
$excimer->start();
"""
ARTICLE = "== Part ==\n* [[Link]], ''text'' and {{uc:words}}\n{|\n|a||b\n|}\n" * 20
PAGES = (
    "/index.php?title=Main_Page",
    "/index.php?title=Special:RecentChanges",
    "/api.php?action=parse&format=json&contentmodel=wikitext&text=" + urllib.parse.quote(ARTICLE),
)


def install(folder: Path) -> None:
    options = "--dbtype=sqlite", f"--dbpath={folder}", f"--confpath={folder}", "--scriptpath="
    names = "--server=http://127.0.0.1", "--pass=a-long-password", "Bench", "Admin"
    environment = "env", f"MW_CONFIG_FILE={folder}/absent.php"
    command = *environment, "php", WIKI / "maintenance/install.php", *options, *names
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    with (folder / "LocalSettings.php").open("a") as settings:
        settings.write(f'$wgCacheDirectory = "{folder}/cache"; $wgPingback = false;\n')
    (folder / "excimer.php").write_text(EXCIMER)


def serve(scope: Scope, others: Scope, folder: Path, *flags: str, workers: int = 2):
    pool = f"env[MW_CONFIG_FILE]={folder}/LocalSettings.php\npm.max_children={workers}"
    (folder / "fpm.socket").unlink(missing_ok=True)
    socket = php.fpm(scope, folder, "wiki", *flags, pool=pool)
    return php.behind_nginx(others, folder, socket, WIKI, keep=workers == 2)


def load(server, seconds: float, at_least: int = len(PAGES)) -> int:
    requests, until = 0, time.monotonic() + seconds
    while time.monotonic() < until or requests < at_least:
        server.get(PAGES[requests % len(PAGES)])
        requests += 1
    return requests


def our_name(name: str) -> str | None:
    """Excimer has no built-in functions, and no mark of a class that has no name."""
    found = re.fullmatch(r"(.*) \((?:.*/)?([^/]*\.php).*\)_\[j\]", name)
    return found and {"{main}": found[2], "{closure}": f"{{closure}} {found[2]}"}.get(
        found[1], found[1]
    )


def their_name(name: str) -> str:
    if closure := re.search(r"\{closure:.*/([^/]*\.php)", name):
        return f"{{closure}} {closure[1]}"
    return name.rpartition("/")[2]


def compare(folder: Path, title: str, flags: tuple, seconds: int) -> str:
    options = "--bucket=1s", f"--frequency={FREQUENCY}", "--preload-runtimes"
    with (
        Scope() as scope,
        Scope() as others,
        Daemon(folder / title, "--cgroup", scope.path, *options) as daemon,
    ):
        server = serve(scope, others, folder, *flags, f"-dauto_prepend_file={folder}/excimer.php")
        load(server, 5, WARM_UP_REQUESTS)
        daemon.settle()
        began = int(daemon.get("status").json()["last_bucket_end"])
        (folder / "theirs").unlink()
        requests = load(server, seconds)
        daemon.settle()
        stacks = user_stacks(daemon, from_=began, match='{service="wiki"}')
        waits = user_stacks(daemon, from_=began, match='{service="wiki"}', kind="offcpu")
    theirs = Counter()
    for line in (folder / "theirs").read_text().splitlines():
        stack, _, samples = line.rpartition(" ")
        theirs[tuple(stack.split(";"))] += int(samples)
    ours, theirs = peers.renamed(stacks, our_name), peers.renamed(theirs, their_name)

    def share(stacks, wanted):
        return sum(n for stack, n in stacks.items() if wanted(stack)) / stacks.total()

    def is_whole(stack):
        return stack[0] != TRUNCATED and "[php]_[j]" not in stack

    gap, name = peers.largest_gap(ours, theirs, total=True)
    lines = [
        f"**{title}**, {requests} requests: of {stacks.total()} samples, "
        f"{share(stacks, is_whole):.1%} are whole with every PHP frame named, and "
        f"{share(stacks, lambda s: is_whole(s) and is_all_named(s)):.1%} with the native ones too. "
        f"Off-CPU, the first figure is {share(waits, is_whole):.1%}. By total time, the top ten "
        f"differ by at most {gap:.1f} points, in `{name}`.",
        "",
        "| Self time | Excimer | Smolder | Difference |",
        "|---|---|---|---|",
    ]
    for name, mine, peer in peers.top_ten(ours, theirs):
        lines.append(f"| `{name}` | {peer:.1f}% | {mine:.1f}% | {mine - peer:+.1f} |")
    return "\n".join(lines)


def memory(folder: Path, seconds: int) -> str:
    with Scope() as scope, Scope() as others, Daemon(folder, "--cgroup", scope.path) as daemon:
        before = daemon.get("status").json()["overhead"]["memory_bytes"] / 1e6
        load(serve(scope, others, folder, workers=10), seconds)
        daemon.settle()
        after = daemon.get("status").json()["overhead"]["memory_bytes"] / 1e6
    return (
        f"With ten workers, at its default settings, the daemon grows from {before:.0f} MB to "
        f"{after:.0f} MB, BPF maps included."
    )


def run(quick: bool) -> str:
    if not WIKI.exists():
        raise SystemExit("This benchmark needs Debian's mediawiki, php-sqlite3 and php-excimer.")
    seconds = 10 if quick else 30
    jit = "-dopcache.jit=tracing", "-dopcache.jit_buffer_size=64M"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        install(folder)
        parts = [compare(folder, "Interpreted", (), seconds), compare(folder, "JIT", jit, seconds)]
        parts.append(memory(folder, seconds))
    method = (
        f"Debian's MediaWiki on SQLite, under its stripped PHP-FPM {php.version_of('php')} with "
        f"opcache, behind nginx. Smolder, at {FREQUENCY} Hz, and Excimer, at 250 Hz of CPU time, "
        "sample the same requests. On both sides, time in a built-in function goes to its caller."
    )
    return "\n\n".join([*parts, method])
