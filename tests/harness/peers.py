"""Compares Smolder's profile with a peer's. A profile is a Counter of samples by stack, root first,
in which both sides spell a function the same way."""

import os
import time
from collections import Counter
from collections.abc import Callable

Stack = tuple[str, ...]


def renamed(stacks: Counter, rename: Callable[[str], str | None]) -> Counter:
    """Without the frames that `rename` gives None for, and without stacks that are left empty."""
    result = Counter()
    for stack, samples in stacks.items():
        if names := tuple(name for name in map(rename, stack) if name):
            result[names] += samples
    return result


def shares(stacks: Counter, *, total: bool = False) -> Counter:
    """Each function's percentage of the samples: as the leaf, or with `total` anywhere."""
    result, everything = Counter(), stacks.total()
    for stack, samples in stacks.items():
        for name in set(stack) if total else stack[-1:]:
            result[name] += 100 * samples / everything
    return result


def top_ten(ours: Counter, theirs: Counter, *, total: bool = False) -> list[tuple]:
    """(function, our share, their share) for the ten largest of either side, largest first."""
    a, b = shares(ours, total=total), shares(theirs, total=total)
    names = {name for side in (a, b) for name, _ in side.most_common(10)}
    return sorted(((name, a[name], b[name]) for name in names), key=lambda row: -max(row[1:]))


def largest_gap(ours: Counter, theirs: Counter, *, total: bool = False) -> tuple[float, str]:
    """The largest difference among the top ten, in points, and its function."""
    return max((abs(a - b), name) for name, a, b in top_ten(ours, theirs, total=total))


def cpu_seconds(pid: int) -> float:
    """Of all the threads that a process has had, but not of its children."""
    return time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid() makes it


def reap_cpu_seconds(pid: int) -> float:
    """Waits for a child to exit, and returns all the CPU time that it took."""
    usage = os.wait4(pid, 0)[2]
    return usage.ru_utime + usage.ru_stime
