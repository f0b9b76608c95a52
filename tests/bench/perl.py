"""Perl's stacks and top ten on Debian's pod2man, beside Devel::NYTProf's and beside a sampler that
runs within the process."""

import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from harness import folded, peers
from harness.daemon import Daemon
from harness.programs import WORKLOADS
from harness.scope import Scope
from harness.stacks import user_stacks

FREQUENCY = 499
NYTPROF = "NYTPROF=stmts=0:slowops=0:calls=1:savesrc=0:clock=2"
TOP = "<module>"


def our_name(name: str) -> str | None:
    found = re.fullmatch(r"(\S+) \(.*\)_\[j\]", name)
    return found and found[1] != TOP and their_name(found[1])


def their_name(name: str) -> str | None:
    """NYTProf adds a place to these names, within the process itself."""
    return name != "(eval)" and re.sub(r"(__ANON__|BEGIN).*", r"\1", name)


def profile(daemon: Daemon, scope: Scope, folder: Path, *command: object) -> list[Counter]:
    """Its stacks on the CPU and off it."""
    daemon.settle()
    began = int(daemon.get("status").json()["last_bucket_end"])
    tool = "/usr/bin/pod2man", "--errors=none", "in.pod", "out.1"
    scope.run("env", NYTPROF, "perl", *command, *tool, cwd=folder)
    daemon.settle()
    return [user_stacks(daemon, from_=began, kind=kind) for kind in ("cpu", "offcpu")]


def run(quick: bool) -> str:
    manuals = sorted(Path("/usr/share/perl").resolve().glob("5.*.*/**/*.pod"))
    text = "\n\n".join(re.sub("=encoding.*", "", x.read_text("latin-1")) for x in manuals)
    text = "=encoding latin1\n\n" + (text * 100)[: 3_000_000 if quick else 20_000_000]
    options = "--bucket=1s", f"--frequency={FREQUENCY}", "--preload-runtimes"
    with (
        tempfile.TemporaryDirectory() as name,
        Scope() as scope,
        Daemon(folder := Path(name), "--cgroup", scope.path, *options) as daemon,
    ):
        (folder / "in.pod").write_text(text, "latin-1")
        sampled = profile(daemon, scope, folder, f"-I{WORKLOADS / 'perl'}", "-MSampler")
        (folder / "in.pod").write_text(text[: len(text) // 12], "latin-1")
        traced = profile(daemon, scope, folder, "-d:NYTProf")
        sampler = (folder / "sampler.folded").read_text()
        nytprof = subprocess.check_output(["nytprofcalls", "nytprof.out"], cwd=folder, text=True)

    def compare(title: str, peer: str, stacks: list[Counter], theirs: str) -> str:
        ours = peers.renamed(stacks[0], our_name)
        return peers.agreement(
            title, peer, *stacks, ours, peers.renamed(folded.parse(theirs), their_name)
        )

    method = (
        f"Debian's stripped Perl runs pod2man on {len(text) / 1e6:.0f} MB of Perl's own manuals, "
        f"under Smolder at {FREQUENCY} Hz and one peer at a time. The sampler asks `caller` for "
        "the stack at 250 Hz of CPU time. NYTProf times each call by the process's CPU clock, and "
        "so gets a twelfth of the text."
    )
    parts = (
        compare("With a sampler", "Sampler", sampled, sampler),
        compare("Under NYTProf", "NYTProf", traced, nytprof),
    )
    return "\n\n".join([*parts, method])
