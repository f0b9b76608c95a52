"""The builds of Node that tests run, and the JavaScript frames of stacks."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from harness.stacks import TRUNCATED

# `make test-node` names the others.
NODES = os.environ.get("NODES", "node").split()
UNREAD = {"[node]_[j]", "[jit]_[j]"}


class Node:
    def __init__(self, path):
        self.path = Path(shutil.which(path)).resolve()
        show = "JSON.stringify([process.versions, process.config.variables.v8_enable_maglev])"
        versions, self.has_maglev = json.loads(subprocess.check_output([path, "-p", show]))
        self.without_maglev = ("--no-maglev",) if self.has_maglev else ()
        self.version = versions["node"]
        self.v8 = ".".join(versions["v8"].split(".")[:2])


def frames_in(script, stack):
    """The names of the functions of one script, without the lines that tell namesakes apart."""
    ending = re.compile(rf"(.*) \({re.escape(script)}(:\d+)?\)( #\d+)?_\[j\]", re.DOTALL)
    return tuple(found[1] for name in stack if (found := ending.fullmatch(name)))


def share(stacks: Counter, wanted):
    return sum(n for stack, n in stacks.items() if wanted(stack)) / stacks.total()


def is_whole_and_named(stack):
    """It reaches its root, and each of its JavaScript frames has a name."""
    return stack[0] != TRUNCATED and not UNREAD.intersection(stack)
