"""Folded text to SVG, beside flamegraph.pl, on a real profile of over 20,000 stacks."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import profiles
from harness.programs import SMOLDER, smolder

PROFILE = profiles.PUBLIC / "pprof" / "go-cpu-large.pb.gz"


def timed(command: list, picture: Path) -> float:
    with picture.open("wb") as output:
        began = time.monotonic()
        subprocess.run(command, stdout=output, check=True)
        return time.monotonic() - began


def run(quick: bool) -> str:
    if not PROFILE.exists():
        return (
            f"Not run: it needs google/pprof's internal/proftest/testdata/large.cpu at {PROFILE}."
        )
    rounds = 3 if quick else 11
    with tempfile.TemporaryDirectory() as folder:
        stacks, picture = Path(folder) / "large.folded", Path(folder) / "large.svg"
        smolder("convert", PROFILE, "-o", stacks)
        commands = {
            "smolder convert": [SMOLDER, "convert", stacks, "--to", "svg"],
            "flamegraph.pl": [*profiles.FLAMEGRAPH, stacks],
        }
        seconds = {name: [] for name in commands}
        boxes = {}
        for _ in range(rounds):
            for name, command in commands.items():
                seconds[name].append(timed(command, picture))
                boxes[name] = picture.read_text().count("</title>")
        count = stacks.read_text().count("\n")
        size = stacks.stat().st_size

    medians = {name: statistics.median(times) for name, times in seconds.items()}
    rows = [
        f"| {name} | {1000 * median:.0f} ms | {medians['flamegraph.pl'] / median:.1f}x "
        f"| {round(boxes[name], -2):,} |"
        for name, median in medians.items()
    ]
    return "\n".join(
        [
            "| Program | Time | Speed | Boxes drawn |",
            "|---|---|---|---|",
            *rows,
            "",
            f"pprof's large Go profile as folded text ({count:,} stacks, {size / 1e6:.1f} MB). "
            f"Whole processes with default options, taking turns; the median of {rounds}.",
        ]
    )
