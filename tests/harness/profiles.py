"""Public profiles with known answers, where they are at hand, and the tools that read ours."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from harness.programs import BUILD

PUBLIC = Path(os.environ.get("SMOLDER_PUBLIC_PROFILES", "/nonexistent"))
FLAMEGRAPH = [
    "perl",
    shutil.which("flamegraph.pl") or "/usr/share/perl5/Devel/NYTProf/flamegraph.pl",
]


def answers():
    """By each file's path within PUBLIC; empty where the folder is missing."""
    path = PUBLIC / "answers.json"
    return json.loads(path.read_text()) if path.exists() else {}


def go(*arguments):
    """Runs the go command with no network, and returns what it printed to both streams."""
    env = {"GOCACHE": str(BUILD / "go-cache"), **os.environ, "GOPROXY": "off"}
    done = subprocess.run(["go", *map(str, arguments)], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def pprof_stacks(path, unit):
    """The stacks that `go tool pprof` finds, root first, with their weights in `unit`."""
    stacks = Counter()
    report = go("tool", "pprof", "-traces", f"-unit={unit}", path)
    # A rule ends each trace; after the last come any notes from standard error.
    for trace in re.split(r"-+\+-+\n", report)[1:-1]:
        lines = [line for line in trace.splitlines() if not re.match(r" *\w+:  ", line)]
        if lines:
            weight, lines[0] = re.fullmatch(r" *(\d+)\S* +(.*)", lines[0]).groups()
            names = (line.strip().removesuffix(" (inline)") for line in reversed(lines))
            stacks[tuple(names)] += int(weight)
    return +stacks
