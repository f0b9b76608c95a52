"""Crashes, as each runtime has them, and the ends of processes that are none.

OOM kills are staged only in a guest: see tests/guest/test_kernels.py.
"""

import re
import signal
import subprocess
import time

import pytest

from harness import profiles
from harness.daemon import Daemon
from harness.jvm import JDKS, java
from harness.node import NODES
from harness.programs import WORKLOADS, smolder, workload
from harness.python import DEBIAN_PYTHON
from harness.scope import Scope
from harness.service import scrape

DYING = WORKLOADS / "dying"
SLEEPY = "import time; print(flush=True); time.sleep(600)"


class Stage:
    def __init__(self, scope, daemon, folder):
        self.scope, self.daemon, self.folder = scope, daemon, folder

    def start(self, *command):
        return self.scope.start(
            "prlimit",
            "--core=0",
            *command,
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def events(self, process, **params):
        return self.daemon.get("events", match=f'{{pid="{process.pid}"}}', **params).json()[
            "events"
        ]

    def play(self, commands):
        """Each runs for a bucket, as a service would have, and then has its input closed."""
        processes = {name: self.start(*command) for name, command in commands.items()}
        for process in processes.values():
            process.stdout.readline()
        self.daemon.settle()
        for process in processes.values():
            process.communicate(timeout=120)
        self.daemon.settle()
        return processes


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deaths")
    with Scope() as scope, Daemon(folder, "--cgroup", scope.path, "--bucket", "1s") as daemon:
        yield Stage(scope, daemon, folder)


def assert_in_order(stack, *names):
    rest = iter(stack)
    assert all(name in rest for name in names), stack


def test_a_native_crash_has_its_time_cause_and_stack(stage):
    program = workload("dying/dying.c", "-g")
    began = time.time()
    ran = stage.play({way: [program, way] for way in ("fault", "abort", "recover", "exit")})
    assert [process.returncode for process in ran.values()] == [-11, -6, 3, 3]
    (fault,), (abort,) = stage.events(ran["fault"]), stage.events(ran["abort"])
    assert (fault["event"], fault["cause"], fault["address"]) == ("crash", "SIGSEGV", "0x18")
    assert began < fault["time"] < time.time()
    assert fault["labels"]["service"] == "dying" and fault["tid"] != ran["fault"].pid
    assert fault["stack"][-2:] == ["serve_request", "write_nowhere"]
    assert "[truncated]" not in fault["stack"]
    assert (abort["cause"], abort["function"], abort["address"]) == (
        "SIGABRT",
        "check_invariant",
        None,
    )
    assert stage.events(ran["recover"]) == stage.events(ran["exit"]) == []
    assert stage.events(ran["fault"], event="oom_kill") == []

    shown = smolder("events", "--server", stage.daemon.url, "--service", "dying").stdout
    assert (
        f"Process {ran['fault'].pid} crashed with SIGSEGV at address 0x18, in write_nowhere"
        in shown
    )
    concern, *rest = stage.daemon.get("attention", match='{service="dying"}').json()["concerns"]
    assert "death" not in [other["topic"] for other in rest]
    assert concern["topic"] == "death" and concern["detail"] in (fault, abort)
    assert re.fullmatch(
        r"In `dying`, process \d+ crashed with SIG.*\. That is the last of 2 crashes\.",
        concern["summary"],
    )
    metrics = scrape(stage.daemon)
    assert metrics['service_events_total{service="dying",event="crash"}'] == 2
    assert metrics['service_events_total{service="dying",event="oom_kill"}'] == 0


def test_a_process_that_is_told_to_end_has_not_crashed(stage):
    endings = signal.SIGKILL, signal.SIGTERM, signal.SIGQUIT
    processes = [stage.start(DEBIAN_PYTHON, "-Sc", SLEEPY) for _ in endings]
    for process, ending in zip(processes, endings, strict=True):
        process.stdout.readline()
        process.send_signal(ending)
        assert process.wait() == -ending
    stage.daemon.settle()
    assert [stage.events(process) for process in processes] == [[], [], []]


def test_python_has_its_frames_and_its_last_seconds(stage):
    process = stage.play({"python": [DEBIAN_PYTHON, DYING / "dying.py"]})["python"]
    (event,) = stage.events(process)
    assert_in_order(event["stack"], "<module> (dying.py)", "read_header (dying.py)")
    line = (DYING / "dying.py").read_text().splitlines()[event["line"] - 1]
    assert (event["function"], line.strip()) == (
        "read_header (dying.py)",
        "return ctypes.string_at(24)",
    )
    before = event["before"]
    last = stage.daemon.get("labels/pid/values", kind="wall", from_=before.pop("from"), **before)
    assert last.json()["values"] == [str(process.pid)]


def test_go_crashes_only_if_nothing_recovers(stage):
    program = stage.folder / "orders"
    profiles.go("build", "-o", program, DYING / "dying.go")
    ran = stage.play({way: [program, way] for way in ("panic", "fatal", "recover")})
    assert [process.returncode for process in ran.values()] == [2, 2, 2]
    (panic,), (fatal,) = stage.events(ran["panic"]), stage.events(ran["fatal"])
    assert (panic["cause"], panic["exit_status"], panic["function"]) == ("panic", 2, "main.price")
    assert_in_order(panic["stack"], "main.checkout", "main.price", "runtime.sigpanic")
    assert (fatal["cause"], fatal["function"]) == ("fatal_error", "main.release")
    assert stage.events(ran["recover"]) == []


@pytest.mark.parametrize("jdk", JDKS)
def test_a_jvm_crashes_only_on_a_fatal_error(stage, jdk):
    flags = "-Xmx24m", "-XX:+ExitOnOutOfMemoryError", "-XX:TieredStopAtLevel=1"
    ran = stage.play({way: java(jdk, *flags, "Dying", way) for way in ("fault", "hoard", "exit")})
    (fault,), (hoard,) = stage.events(ran["fault"]), stage.events(ran["hoard"])
    assert (fault["cause"], fault["function"]) == ("fatal_error", "Dying.corrupt")
    assert (hoard["cause"], hoard["function"]) == ("heap_exhausted", "Dying.hoard")
    assert stage.events(ran["exit"]) == []


@pytest.mark.parametrize("node", NODES)
def test_node_crashes_on_a_fatal_error_or_an_uncaught_exception(stage, node):
    command = node, "--max-old-space-size=24", DYING / "dying.cjs"
    ran = stage.play({way: [*command, way] for way in ("hoard", "abort", "throw", "exit")})
    (hoard,), (abort,), (throw,) = (stage.events(ran[way]) for way in ("hoard", "abort", "throw"))
    assert (hoard["cause"], hoard["function"]) == ("heap_exhausted", "hoard (dying.cjs)")
    assert (abort["cause"], abort["function"]) == ("SIGABRT", "giveUp (dying.cjs)")
    assert (throw["cause"], throw["exit_status"]) == ("uncaught_exception", 1)
    assert stage.events(ran["exit"]) == []
