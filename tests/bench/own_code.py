"""What own code and lines add to a query, on a real Go profile, beside `go tool pprof`."""

import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

from harness import profiles
from harness.programs import SMOLDER, smolder

PROFILE = profiles.PUBLIC / "pprof" / "go-cpu-large.pb.gz"
PEER = "`go tool pprof -top -lines`"


def cpu_seconds(command: list) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(list(map(str, command)), capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run(quick: bool) -> str:
    if not PROFILE.exists():
        return (
            f"Not run: it needs google/pprof's internal/proftest/testdata/large.cpu at {PROFILE}."
        )
    rounds = 3 if quick else 11
    with tempfile.TemporaryDirectory() as folder:
        store = ["--db", Path(folder) / "smolder.db"]
        smolder("import", PROFILE, "--time", "now-1m", *store)
        flame = [SMOLDER, "flame", "--format", "json", *store]
        commands = {
            "The graph": flame,
            "The graph, with `--code own`": [*flame, "--code", "own"],
            "`top`, with the hot spot's line": [SMOLDER, "top", *store],
            "`function`, with its lines": [SMOLDER, "function", "main.next", *store],
            PEER: ["go", "tool", "pprof", "-top", "-lines", "-symbolize=none", PROFILE],
        }
        runs = [[cpu_seconds(command) for command in commands.values()] for _ in range(rounds)]

    medians = dict(zip(commands, map(statistics.median, zip(*runs, strict=True)), strict=True))
    rows = [
        f"| {name} | {1000 * median:.0f} ms | {median / medians[PEER]:.2f} |"
        for name, median in medians.items()
    ]
    method = (
        "pprof's large Go profile, imported into a store; the peer reads the file. "
        f"The CPU time of whole processes, taking turns; the median of {rounds}."
    )
    return "\n".join(["| Query | CPU time | Of the peer's |", "|---|---|---|", *rows, "", method])
