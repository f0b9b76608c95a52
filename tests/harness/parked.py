"""The checks of `await` that hold for every runtime, against tests/workloads/parked.

Each workload prints "ready" once its idle tasks are parked. Given a number of seconds, it then runs
tasks that wait in the functions of CAUSES, and prints the nanoseconds that each took by its own
clock. From then on it also leaks a task every 250 ms, which waits just as an idle worker does."""

from collections import Counter

import pytest

from harness.programs import wait_for
from harness.waiting import PIPES

CAUSES = {
    "call_dependency": "network",
    "take_nap": "sleep",
    "take_lock": "lock",
    "await_result": "result",
}
IDLE = ("idle_worker", "idle_listener", "idle_connection", "idle_watcher")
FLAGS = ("--bucket", "1s", "--label-from-env", "scene=SCENE")


def names(function, frame):
    """Whether a frame is that function, however its language spells it."""
    return frame.removesuffix("_[j]").split(" (")[0].split(".")[-1] == function


class Scene:
    """One run of a workload. Several may share a daemon, and run side by side."""

    def __init__(self, scope, daemon, name, source, *command):
        self.daemon, self.source = daemon, source
        self.query = {"kind": "await", "match": f'{{scene="{name}"}}', "from_": "now-10m"}
        self.process = scope.start("env", f"SCENE={name}", *command, **PIPES)
        self.timed = {}

    def wait_until_read(self):
        assert self.process.stdout.readline() == "ready\n"
        wait_for(lambda: self.causes("idle_worker"), "a look at the tasks")

    def begin(self, seconds):
        print(seconds, file=self.process.stdin, flush=True)

    def finish(self):
        self.timed = dict(
            zip(CAUSES, map(int, self.process.stdout.readline().split()), strict=True)
        )

    def get(self, path, **params):
        return self.daemon.get(path, **self.query | params).json()

    def stacks(self, **params):
        return self.daemon.folded(**self.query | params, value="ns")

    def causes(self, function, **params):
        found = Counter()
        for (cause, *stack), weight in self.stacks(group_by="wait", **params).items():
            if any(names(function, frame) for frame in stack):
                found[cause] += weight
        return found

    def row(self, function):
        rows = self.get("top", limit=1000, idle="hide")["functions"]
        (row,) = (row for row in rows if names(function, row["name"]))
        return row


def play(scenes, seconds=6):
    for scene in scenes:
        scene.wait_until_read()
    for scene in scenes:
        scene.begin(seconds)
    for scene in scenes:
        scene.finish()
    scenes[0].daemon.settle()


def check_totals(scene):
    """The stated margin is for 95%. Chance all but never goes past two and a half times that."""
    for function, timed in scene.timed.items():
        row = scene.row(function)
        assert abs(row["total"] - timed) < 2.5 * row["total_margin"], (row, timed)
        assert 0.4 * timed < row["total"] < 2 * timed, (row, timed)


def check_causes(scene):
    for function, cause in CAUSES.items():
        causes = scene.causes(function)
        del causes["runqueue"]
        assert causes[cause] > 0.8 * causes.total(), (function, causes)


def check_idle(scene):
    """All that is left is the work. A task that has just started may be caught waiting to run."""
    for function in IDLE:
        causes = scene.causes(function)
        assert set(causes) - {"runqueue"} == {"idle"}, (function, causes)
        assert set(scene.causes(function, idle="hide")) <= {"runqueue"}, function


def check_lines(scene):
    """The workload marks the line at which each function waits."""
    source = scene.source.read_text().splitlines()
    for function in CAUSES:
        (marked,) = (i for i, text in enumerate(source, 1) if f"line of {function}" in text)
        lines = scene.get("function", name=scene.row(function)["name"])["lines"]
        assert max(lines, key=lambda line: line["total"])["line"] == marked, (function, lines)


def check_crowd(scene, size):
    """For a workload that was started with a crowd of that size. It ends the workload."""
    assert scene.process.stdout.readline() == "ready\n"
    wait_for(lambda: scene.causes("crowd"), "a look at the crowd")
    ends = []
    for _ in range(7):
        scene.daemon.settle()
        ends.append(scene.daemon.get("status").json()["last_bucket_end"])
    scene.process.kill()

    scene.query |= {"from_": ends[2], "to": ends[-1]}
    row = scene.row("crowd")
    # On a busy machine, a bucket's last look may be counted in the next.
    assert row["total"] / 1e9 / (ends[-1] - ends[2]) == pytest.approx(size, rel=0.3)
    assert row["total_samples"] < row["total"] / 1e9 / 4


def check_whole(scene, root):
    stacks = scene.stacks()
    rooted = sum(weight for stack, weight in stacks.items() if root(stack[0]))
    assert rooted > 0.99 * stacks.total(), stacks


def check_leak(scene):
    def shown():
        return scene.causes("leaked", idle="hide", from_="now-2s")["result"] / 1e9

    wait_for(lambda: shown() > 15, "the leak to be shown")
    assert scene.causes("leaked")["idle"], "at first, nothing tells it from a pool"
