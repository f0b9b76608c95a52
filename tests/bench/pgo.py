"""Profile-guided builds of Go's own gofmt: from Smolder's export, beside Go's own profile."""

import os
import resource
import statistics
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from harness.daemon import Daemon
from harness.pgo import call_sites, overlap
from harness.programs import BUILD, ROOT
from harness.scope import Scope

GO_VERSION = "1.26"
HOT_SHARE = 0.8


def find_go() -> Path:
    """`GO` names one; `go tool preprofile` needs 1.23 or later."""
    if "GO" in os.environ:
        return Path(os.environ["GO"])
    program = BUILD / "gos" / GO_VERSION / "bin" / "go"
    subprocess.run(["make", "-s", program.relative_to(ROOT)], cwd=ROOT, check=True)
    return program


def build(go: Path, profile: Path | str, program: Path) -> Path:
    command = [go, "build", f"-pgo={profile}", "-ldflags=-s -w", "-o", program, "cmd/gofmt"]
    subprocess.run(command, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
    return program


def record(folder: Path, program: Path, sources: list[Path]) -> tuple[Path, Path]:
    """Both profiles of one run."""
    ours, theirs = folder / "smolder.pprof", folder / "go.pprof"
    with Scope() as scope, Daemon(folder, "--cgroup", scope.path, "--frequency=199") as daemon:
        scope.run(program, "-cpuprofile", theirs, "-l", *sources)
        daemon.settle()
        ours.write_bytes(daemon.get("profile", format="pprof").body)
    return ours, theirs


def hot(sites: Counter) -> Counter:
    """The heaviest sites, which together have HOT_SHARE of the weight."""
    chosen = Counter()
    for site, weight in sites.most_common():
        if chosen.total() < HOT_SHARE * sites.total():
            chosen[site] = weight
    return chosen


def cpu_seconds(program: Path, sources: list[Path]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    subprocess.run([program, "-l", *sources], stdout=subprocess.DEVNULL, check=True)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def run(quick: bool) -> str:
    go = find_go()
    root = Path(subprocess.check_output([go, "env", "GOROOT"], text=True).strip(), "src")
    sources = [root / "net", root / "runtime"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plain = build(go, "off", folder / "gofmt")
        ours, theirs = record(folder, plain, sources * (12 if quick else 40))
        found, expected = call_sites(go, ours), call_sites(go, theirs)
        programs = {
            "No profile": plain,
            "Go's own profile": build(go, theirs, folder / "by-go"),
            "Smolder's export": build(go, ours, folder / "by-smolder"),
        }
        rounds = [
            [cpu_seconds(program, sources) for program in programs.values()]
            for _ in range(5 if quick else 25)
        ]
    lines = ["| `gofmt`, built with | CPU seconds | Faster by (quartiles) |", "|---|--:|--:|"]
    for i, title in enumerate(programs):
        low, middle, high = statistics.quantiles(1 - times[i] / times[0] for times in rounds)
        gain = f"{middle:.1%} ({low:.1%} to {high:.1%})" if i else ""
        lines.append(f"| {title} | {statistics.median(x[i] for x in rounds):.2f} | {gain} |")
    wanted = hot(expected)
    shared = sum(weight for site, weight in wanted.items() if site in found) / wanted.total()
    note = (
        f"Go {GO_VERSION}. Both profiles are of one run of a stripped `gofmt` on Go's `net` and "
        f"`runtime`, and each build then formats those {len(rounds)} times, in turn. "
        f"`go tool preprofile` finds {len(wanted)} call sites with {HOT_SHARE:.0%} of the weight "
        f"in Go's profile. By weight, the export has {shared:.1%} of them, with the same callee "
        f"and line. Over all sites, the two have {overlap(found, expected):.0%} of their weight in "
        "common. Sampling keeps that below 100%, and only the export has the kernel's calls."
    )
    return "\n".join([*lines, "", note])
