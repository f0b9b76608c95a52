"""Stacks with the line that each frame was running, and workloads whose lines are marked."""

import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from harness.daemon import Daemon
from harness.profiles import go
from harness.programs import wait_for
from harness.scope import Scope
from harness.waiting import PIPES


class Place(NamedTuple):
    function: str
    file: str
    line: int


def marks(source: Path) -> dict[str, int]:
    """The number of each line that ends with `@name` in a comment."""
    lines = enumerate(source.read_text().splitlines(), 1)
    return {found[1]: n for n, line in lines if (found := re.search(r" @(\w+)$", line))}


def placed_stacks(daemon: Daemon, **params: object) -> Counter:
    """Time by stack of places, root first, as `go tool pprof` reads them from an export."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(daemon.get("profile", format="pprof", **params).body)
        file.flush()
        return places_in(Path(file.name))


def places_in(profile: Path) -> Counter:
    """The same for any pprof file."""
    report = go("tool", "pprof", "-raw", "-symbolize=none", profile)
    samples, _, locations = report.partition("\nLocations\n")
    places, stacks = {}, Counter()
    pattern = r"^ *(?:(\d+): 0x\w+ (?:M=\d+ )?)?(.*) (\S*?):(\d+)(?::\d+)? s=\d+"
    for number, function, path, line in re.findall(pattern, locations, re.MULTILINE):
        if number:
            chain = places[number] = []
        chain.append(Place(function, path, int(line)))
    for weight, numbers in re.findall(r"^[ \d]* (\d+): ([\d ]+)$", samples, re.MULTILINE):
        stacks[tuple(x for n in numbers.split() for x in places[n])[::-1]] += int(weight)
    return stacks


def lines_in(source: Path, stacks: Counter) -> Counter:
    """Time by the lines of one file, root first, without the stacks that have none."""
    lines = Counter()
    for stack, weight in stacks.items():
        lines[tuple(x.line for x in stack if Path(x.file).name == source.name)] += weight
    del lines[()]
    return lines


class Stage:
    """One daemon, with `--label-from-env scene=SCENE`, for workloads that start at a line of input
    and end when there is no more."""

    def __init__(self, scope: Scope, daemon: Daemon) -> None:
        self.scope, self.daemon = scope, daemon
        self.scenes = 0

    @property
    def match(self) -> str:
        return f'{{scene="{self.scenes}"}}'

    def stacks(self, **params: object) -> Counter:
        return placed_stacks(self.daemon, match=self.match, **params)

    def run(self, *command: object, **options: object) -> str:
        """Gives the one line that the workload prints when it is done. It is started only once its
        language's frames have been seen, and it lives until its last samples have been named."""
        self.scenes += 1
        process = self.scope.start("env", f"SCENE={self.scenes}", *command, **PIPES, **options)

        def is_known() -> bool:
            waits = self.daemon.folded(kind="offcpu", match=self.match)
            return any(re.search(r"[aA]wait_?[sS]tart", name) for s in waits for name in s)

        wait_for(is_known, "the workload's own frames", timeout=120)
        print(file=process.stdin, flush=True)
        output = process.stdout.readline()
        self.daemon.settle()
        process.communicate(timeout=60)
        assert process.returncode == 0
        return output
