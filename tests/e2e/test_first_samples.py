"""Scripts have their frames from the first sample, and in libraries that were never read."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import folded
from harness.node import frames_in
from harness.programs import smolder, workload
from harness.stacks import TRUNCATED, user_stacks

PYTHON_LOOP = "_PyEval_EvalFrameDefault"
FAST = "--bucket", "1s", "--frequency", 999
BUSY = {
    "busy.py": "import time\ndef busy():\n    while time.process_time() < 0.25: pass\nbusy()\n",
    "busy.js": "(function busy() { while (process.cpuUsage().user < 250000); })()",
}


def names_in(stacks):
    return {name for stack in stacks for name in stack}


@pytest.mark.parametrize(
    ("script", "interpreter"), [("busy.py", sys.executable), ("busy.js", "node")]
)
def test_a_recording_has_them_from_its_start(tmp_path, script, interpreter):
    (tmp_path / script).write_text(BUSY[script])
    (tmp_path / "run").write_text(f"#!/bin/sh\n{interpreter} {script}\n")
    (tmp_path / "run").chmod(0o755)
    smolder("record", "-o", "out.folded", "--", "./run", cwd=tmp_path)
    stacks = folded.parse((tmp_path / "out.folded").read_text())
    unread = {PYTHON_LOOP, "[python]_[j]", "[jit]_[j]"}
    assert sum(n for stack, n in stacks.items() if unread & set(stack)) < 0.02 * stacks.total()
    assert any(name.startswith("busy (") for name in names_in(stacks))


def test_an_interpreter_is_read_before_sampling_or_its_lost_frames_are_marked(
    scope, start_daemon, tmp_path
):
    script = "def busy():\n    while True: pass\nprint(flush=True)\nbusy()"
    running = scope.start(sys.executable, "-c", script, stdout=subprocess.PIPE)
    running.stdout.readline()
    daemon = start_daemon("--cgroup", scope.path, *FAST)
    running.kill()
    (tmp_path / "busy.py").write_text(BUSY["busy.py"])
    scope.run(
        shutil.copy(Path(sys.executable).resolve(), tmp_path / "unread"), tmp_path / "busy.py"
    )
    daemon.settle()

    earlier = user_stacks(daemon, match='{comm=~"python.*"}')
    assert any(name.startswith("busy (") for name in names_in(earlier))
    assert "[python]_[j]" not in names_in(earlier)
    later = user_stacks(daemon, match='{comm="unread"}')
    assert sum(n for stack, n in later.items() if PYTHON_LOOP in stack) < 0.02 * later.total()


def test_node_has_them_in_the_first_samples_in_a_new_library(scope, start_daemon, tmp_path):
    addon = workload("node_addon.c", "-shared", "-fPIC", "-fomit-frame-pointer")
    (tmp_path / "loads.js").write_text(f"""
        const fs = require("fs");
        function inner(path) {{ fs.copyFileSync("{addon}", path); require(path).burn(); }}
        function outer() {{ for (let i = 0; i < 30; i++) inner(`${{__dirname}}/new${{i}}.node`); }}
        console.log();
        process.stdin.once("data", () => {{
            while (process.cpuUsage().user < 400000);
            outer();
            process.exit();
        }});""")
    node = scope.start("node", tmp_path / "loads.js", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    node.stdout.readline()
    daemon = start_daemon("--cgroup", scope.path, *FAST, "--no-offcpu")
    node.communicate("go")
    daemon.settle()

    burning = {s: n for s, n in user_stacks(daemon).items() if s[-1].startswith("burn")}
    assert daemon.get("status").json()["unwinding"]["copies"] >= 20
    named = [s for s in burning if frames_in("loads.js", s)[-2:] == ("outer", "inner")]
    assert all(stack[0] != TRUNCATED and stack[-2].startswith("call_burn") for stack in named)
    assert sum(burning[stack] for stack in named) > 0.9 * sum(burning.values())
