"""The checks of off-CPU time that run alike on the host and in the guests."""

import subprocess
from collections import Counter, defaultdict

import pytest

from harness.programs import wait_for

QUICK = ("--bucket", "1s", "--frequency", 499)
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

# The whole machine, but for the harness's own programs, whose files are slow to read when emulated.
GUEST_FLAGS = ("--bucket=1s", "--exclude=exe=.*/(smolderd|busybox|guest_agent)")

# The threads of tests/workloads/waits.c, and why each waits when it is not in a run queue.
CAUSES = {
    "long_sleep": "sleep",
    "tiny_sleep": "sleep",
    "pipe": "pipe",
    "network": "network",
    "mutex": "lock",
    "condition": "idle",
    "child": "child",
    "disk": "disk",
    "migrant": "pipe",
    "runnable": "runqueue",
}


def within(share, expected):
    return pytest.approx(expected, rel=share)


def self_timings(output):
    """What waits.c printed, summed over the threads of each name."""
    timings = defaultdict(Counter)
    for line in output.splitlines():
        name, *times = line.split()
        timings[name].update(dict(zip(("elapsed", "cpu", "slept"), map(int, times), strict=True)))
    return timings


def thread_time(daemon, thread, kind="wall", **params):
    """The thread's stacks in nanoseconds, with the value of `wait` as their first frame."""
    match = f'{{thread="{thread}"}}'
    return daemon.folded(kind=kind, match=match, group_by="wait", value="ns", **params)


def by_root(stacks):
    totals = Counter()
    for stack, weight in stacks.items():
        totals[stack[0]] += weight
    return totals


def warm_up(daemon, run_waits):
    """Gets the files of waits.c read, which on a slow machine takes longer than a bucket waits.
    `run_waits` takes the program's arguments. Returns the time from which to query."""
    run_waits(0.1, 0, "", "condition")

    def all_read():
        daemon.settle()
        status = daemon.get("status").json()
        symbols = status["symbols"]
        return symbols["tables"] >= 2 and not symbols["pending"] and status["last_bucket_end"]

    return wait_for(all_read, "the workload's symbols", timeout=300)


def check_thread(daemon, name, timing, **window):
    """Its time off the CPU is all there, under the right function and for the right cause."""
    stacks = thread_time(daemon, name, kind="offcpu", **window)
    inside = {stack: weight for stack, weight in stacks.items() if f"wait_{name}" in stack}
    causes = by_root(inside)
    assert causes.total() == within(0.05, timing["elapsed"] - timing["cpu"]), (name, timing, causes)

    blocked = causes.total() - causes["runqueue"]
    if CAUSES[name] == "runqueue":
        assert blocked < 0.05 * causes["runqueue"], (name, causes)
    else:
        assert causes[CAUSES[name]] > 0.95 * blocked, (name, causes)
    if name == "long_sleep":
        assert causes["sleep"] == within(0.05, timing["slept"]), (timing, causes)


def held_by(daemon, name, **window):
    """Nanoseconds that wait_NAME waited for a lock: in all, while hold_NAME held it, and while a
    holder that was not seen did."""
    match = f'{{waiter=~".*wait_{name}.*"}}'
    stacks = daemon.folded(kind="holder", match=match, value="ns", **window)
    held = (ns for stack, ns in stacks.items() if any(f"hold_{name}" in x for x in stack))
    return stacks.total(), sum(held), stacks["[unseen]",]


def check_holders(daemon, output, **window):
    """`output` is what holders.c or one of its twins printed. In each of their convoys, one thread
    holds the lock for 400 ms, and four of the five that wait are woken by the waiter before."""
    for name, waited in map(str.split, output.splitlines()):
        total, held, unseen = held_by(daemon, name, **window)
        assert total == within(0.05, int(waited)), (name, total, waited)
        # Only where waits time out can a release go unseen, and then it is the rare one.
        assert unseen <= (total / 2 if name in ("timed", "gil") else 0), (name, unseen, total)
        assert held > 0.9 * (total - unseen), (name, held, total)


def full_steps(daemon, match, since="now-2m"):
    """The off-CPU time for each second, in each step that holds whole buckets only.
    A step is a second, unless the collector was held up for longer."""
    reply = daemon.get("series", kind="offcpu", match=match, step="1s", from_=since).json()
    if not reply["series"]:
        return []
    steps = zip(reply["covered"], reply["series"][0]["values"], strict=True)
    return [value / covered for covered, value in steps if covered and covered == int(covered)]
