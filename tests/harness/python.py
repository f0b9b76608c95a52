"""The Python frames of stacks, and the interpreters that tests run."""

import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from harness.programs import BUILD
from harness.stacks import TRUNCATED, user_stacks

DEBIAN_PYTHON = "/usr/bin/python3"
# `make test-python` names the others.
PYTHONS = os.environ.get("PYTHONS", DEBIAN_PYTHON).split()


def find_py_spy() -> Path:
    prefix = BUILD / "tools" / "py-spy"
    program = Path(shutil.which("py-spy") or prefix / "bin" / "py-spy")
    if not program.exists():
        if not shutil.which("micromamba"):
            raise SystemExit("This needs py-spy on the PATH, or micromamba to fetch it.")
        create = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "py-spy"]
        subprocess.run(create, check=True, stdout=subprocess.DEVNULL)
    return program


def python_frames(stack):
    """Without their mark, and under [truncated] if the stack is cut."""
    return tuple(n.removesuffix("_[j]") for n in stack if n.endswith("_[j]") or n == TRUNCATED)


def python_stacks(daemon, **params):
    stacks = Counter()
    for stack, samples in user_stacks(daemon, **params).items():
        stacks[python_frames(stack)] += samples
    return stacks
