"""Checks of user stacks that hold on any kernel, against routes known from a workload's source."""

import re
from collections import Counter

TRUNCATED = "[truncated]"
MAX_DEPTH = 1024

# For each shape of stack_shapes.c, the program's own frames on the way to arrive().
ROUTES = {
    "by_callback": ("main", "by_callback", "compare"),
    "by_signal": ("main", "by_signal", "interrupted", "handler"),
    "by_other_stack": ("main", "by_other_stack", "interrupted", "handler"),
    "by_alloca": ("main", "by_alloca"),
    "by_realignment": ("main", "by_realignment"),
    "by_large_frame": ("main", "by_large_frame"),
    "by_thread": ("thread_main",),
    "by_assembly": ("main", "by_assembly", "bare_assembly"),
    "by_generated_code": ("main", "by_generated_code", "[jit]_[j]"),
    "by_context": ("coroutine",),
    "100": ("main", *["recurse"] * 100),
    "400": ("main", *["recurse"] * 400),
    "1000": ("main", *["recurse"] * 1000),
}
OWN = {name for route in ROUTES.values() for name in route} | {TRUNCATED}


def _plain_root(name):
    """The dynamic loader has a _start too. Once that is sampled, each is shown with its file."""
    return "_start" if name.startswith("_start (") else name


def user_stacks(daemon, **params):
    """Samples by user stack, leaving out those that have none."""
    stacks = Counter()
    for stack, samples in daemon.folded(value="samples", **params).items():
        stacks[tuple(_plain_root(x) for x in stack if not x.endswith("_[k]"))] += samples
    del stacks[()]
    return stacks


def whole_share(stacks):
    return sum(n for stack, n in stacks.items() if stack[0] != TRUNCATED) / stacks.total()


def is_all_named(stack):
    """Whether no native frame is a mere place in a file."""
    return not any(re.search(r"\+0x|^\[[\w.+-]+\.s(o|mp)|^\[(php|unknown)", x) for x in stack)


def routes_taken(stacks):
    """The program's own frames above arrive(), and [truncated] where a stack is cut."""
    return {
        tuple(name for name in stack[: stack.index("arrive")] if name in OWN)
        for stack in stacks
        if "arrive" in stack
    }


def in_order(stack, *patterns):
    """Whether frames that start with these patterns are in the stack, in this order."""
    rest = iter(stack)
    return all(any(re.match(pattern, name) for name in rest) for pattern in patterns)


def names_by(daemon, label, prefix):
    """For each value of a label, the frames that start with a prefix."""
    names = {}
    for stack in daemon.folded(group_by=label):
        if found := {name for name in stack if name.startswith(prefix)}:
            names.setdefault(stack[0].removeprefix(f"{label}="), set()).update(found)
    return names


def quality(daemon, name):
    """What status says of an executable."""
    (found,) = (e for e in daemon.get("status").json()["executables"] if e["name"] == name)
    return found
