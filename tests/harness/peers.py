"""Compares Smolder's profile with a peer's. A profile is a Counter of samples by stack, root first,
in which both sides spell a function the same way."""

import os
import re
import time
from collections import Counter
from collections.abc import Callable

from harness.stacks import TRUNCATED, is_all_named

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


def agreement(
    title: str, peer: str, stacks: Counter, waits: Counter, ours: Counter, theirs: Counter
) -> str:
    """A report on an interpreter. `stacks` and `waits` are Smolder's as they came, and `ours` is
    the first in the spelling of `theirs`."""

    def is_whole(stack: Stack) -> bool:
        return stack[0] != TRUNCATED and not any(re.fullmatch(r"\[\w+\]_\[j\]", x) for x in stack)

    def share(stacks: Counter, *checks: Callable[[Stack], bool]) -> str:
        good = sum(n for stack, n in stacks.items() if all(check(stack) for check in checks))
        return f"{good / stacks.total():.1%}" if stacks else "none"

    gap, name = largest_gap(ours, theirs, total=True)
    lines = [
        f"**{title}**: of {stacks.total()} samples, {share(stacks, is_whole)} are whole with every "
        f"interpreted frame named, and {share(stacks, is_whole, is_all_named)} with the native "
        f"ones too. Off-CPU, the first figure is {share(waits, is_whole)}. By total time, the top "
        f"ten differ by at most {gap:.1f} points, in `{name}`.",
        "",
        f"| Self time | {peer} | Smolder | Difference |",
        "|---|---|---|---|",
    ]
    for name, mine, its in top_ten(ours, theirs):
        lines.append(f"| `{name}` | {its:.1f}% | {mine:.1f}% | {mine - its:+.1f} |")
    return "\n".join(lines)


def cpu_seconds(pid: int) -> float:
    """Of all the threads that a process has had, but not of its children."""
    return time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid() makes it


def reap_cpu_seconds(pid: int) -> float:
    """Waits for a child to exit, and returns all the CPU time that it took."""
    usage = os.wait4(pid, 0)[2]
    return usage.ru_utime + usage.ru_stime
