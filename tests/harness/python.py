"""The Python frames of stacks, and the interpreters that tests run."""

import os
from collections import Counter

from harness.stacks import TRUNCATED, user_stacks

DEBIAN_PYTHON = "/usr/bin/python3"
# `make test-python` names the others.
PYTHONS = os.environ.get("PYTHONS", DEBIAN_PYTHON).split()


def python_frames(stack):
    """Without their mark, and under [truncated] if the stack is cut."""
    return tuple(n.removesuffix("_[j]") for n in stack if n.endswith("_[j]") or n == TRUNCATED)


def python_stacks(daemon, **params):
    stacks = Counter()
    for stack, samples in user_stacks(daemon, **params).items():
        stacks[python_frames(stack)] += samples
    return stacks
