"""`smolder record` and `smolder capture` on real programs, and the gate on what they wrote."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import folded
from harness.programs import SMOLDER, SMOLDERD, smolder, wait_for, workload


@pytest.fixture(scope="module")
def steps():
    return workload("steps.c", "-fno-ipa-icf")


def stacks_of(path):
    return folded.parse(smolder("convert", path, "--to", "folded", "--value", "us").stdout)


def test_a_command_and_its_children_become_an_html_page(steps, tmp_path):
    script = f"{steps} 400 0 0 0; {steps} 0 200 0 0; echo done; exit 7"
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    done = smolder("record", "--", "sh", "-c", script, cwd=tmp_path, env=environment, status=7)
    assert done.stdout == "done\n"
    assert [path.name for path in tmp_path.iterdir()] == ["smolder.html"]
    stacks = stacks_of(tmp_path / "smolder.html")
    assert folded.under(stacks, "first") == pytest.approx(400_000, rel=0.15)
    assert folded.under(stacks, "second") == pytest.approx(200_000, rel=0.15)


def test_wall_time_holds_the_commands_sleep_and_not_the_wait_before_it(steps, tmp_path):
    out = tmp_path / "wall.folded"
    smolder("record", "--kind", "wall", "-g", "comm,wait", "-o", out, steps, 0, 0, 0, 500)
    stacks = folded.parse(out.read_text())
    assert {stack[0] for stack in stacks} == {"steps"}
    assert folded.under(stacks, "sleep") == pytest.approx(500_000, rel=0.05)


def test_an_interrupted_command_is_still_written(steps, tmp_path):
    out = tmp_path / "cut.folded"
    script = f"{steps} 200 0 0 0; touch {tmp_path}/ran; exec sleep 600"
    # A shell ignores SIGINT in what it runs in the background, and children inherit that.
    record = "env", "--default-signal=INT", SMOLDER, "record", "-o", out
    with subprocess.Popen([*record, "sh", "-c", script]) as recording:
        wait_for((tmp_path / "ran").exists, "the command to run")
        recording.send_signal(signal.SIGINT)
    assert recording.returncode == 128 + signal.SIGINT
    assert folded.under(folded.parse(out.read_text()), "first") > 100_000


def test_mistakes_are_reported_before_the_command_runs(tmp_path):
    touch = ["--", "touch", tmp_path / "ran"]
    assert "/missing/" in smolder("record", "-o", "/missing/a.svg", *touch, status=1).stderr
    assert "focus" in smolder("record", "--focus", "(", *touch, status=2).stderr
    assert "999" in smolder("record", "-F", "5000", *touch, status=2).stderr
    assert "no-such" in smolder("record", "no-such", cwd=tmp_path, status=127).stderr
    assert list(tmp_path.iterdir()) == []


def test_without_privilege_the_command_does_not_run_and_the_message_says_why():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        client = shutil.copy(SMOLDER, folder)
        shutil.copy(SMOLDERD, folder)
        command = [client, "record", "touch", "ran"]
        done = subprocess.run(command, cwd=folder, user="nobody", capture_output=True, text=True)
        assert done.returncode == 1 and "root" in done.stderr
        assert not Path(folder, "ran").exists()


def test_the_gate_takes_two_recordings_as_equal_work(steps, tmp_path):
    base, slow = tmp_path / "base.html", tmp_path / "slow.pb.gz"
    smolder("record", "-o", base, steps, 700, 100, 100, 0)
    smolder("record", "-o", slow, steps, 1400, 100, 100, 0)
    report = tmp_path / "report.md"
    done = smolder("diff", base, slow, "--fail-over", "5%", "-o", report, status=3)
    assert "first" in done.stdout and "first" in report.read_text()
    smolder("diff", slow, base, "--fail-over", "25%", status=0)


def test_a_capture_keeps_the_order_of_what_ran(steps, scope, profiler, tmp_path):
    process = scope.start("sh", "-c", f"sleep 0.5; exec {steps} 800 800 0 60000")
    out = tmp_path / "chart.json"
    smolder("capture", "--server", profiler.url, "--pid", process.pid, "--seconds", 3, "-o", out)
    capture = json.loads(out.read_text())

    def step_of(node):
        while node > 0:
            name = capture["frames"][capture["nodes"]["frame"][node]]["name"]
            if name in ("first", "second"):
                return name
            node = capture["nodes"]["parent"][node]

    (thread,) = (each for each in capture["threads"] if each["process"] == "steps")
    order = list(filter(None, map(step_of, thread["node"])))
    changes = sum(before != after for before, after in zip(order, order[1:], strict=False))
    # It takes twenty turns of 80 ms; samples out of order would change far more often.
    assert len(order) > 50 and 1 <= changes <= 19
    assert f"{capture['id']}  done" in smolder("captures", "--server", profiler.url).stdout


def test_an_interpreter_whose_frames_cannot_be_read_is_said_so(tmp_path):
    busy = "while os.clock() < 0.3 do end"
    done = smolder("record", "-o", tmp_path / "out.folded", "--", "lua5.4", "-e", busy)
    assert re.search(r"lua5.4: Smolder cannot read Lua's frames.*within Lua", done.stderr)
