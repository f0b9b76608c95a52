"""The call sites that Go's compiler finds in a profile, for profile-guided optimisation."""

import subprocess
from collections import Counter
from pathlib import Path


def call_sites(go: str | Path, profile: Path) -> Counter:
    """Weights by caller, callee and the line's offset in the caller. Needs Go 1.23 or later.

    A goroutine that is preempted seems to call the runtime, and those are no call sites."""
    text = subprocess.check_output([go, "tool", "preprofile", "-i", profile], text=True)
    lines = text.splitlines()[1:]
    sites = Counter()
    for caller, callee, numbers in zip(lines[::3], lines[1::3], lines[2::3], strict=True):
        offset, weight = map(int, numbers.split())
        if callee != "runtime.asyncPreempt":
            sites[caller, callee, offset] += weight
    return sites


def overlap(one: Counter, other: Counter) -> float:
    """The share of weight that two sets of sites have in common: 1 if they are in proportion."""
    totals = one.total(), other.total()
    return sum(min(weight / totals[0], other[site] / totals[1]) for site, weight in one.items())
