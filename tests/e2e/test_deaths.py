"""Crashes, as each runtime has them, and the ends of processes that are none.

OOM kills are staged only in a guest: see tests/guest/test_kernels.py.
"""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import profiles
from harness.daemon import Daemon
from harness.jvm import JDKS, java
from harness.node import NODES
from harness.programs import WORKLOADS, smolder, wait_for, workload
from harness.python import DEBIAN_PYTHON
from harness.scope import Scope
from harness.service import collector_pid, scrape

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


@pytest.fixture(scope="module")
def orders(stage):
    profiles.go("build", "-o", stage.folder / "orders", DYING / "dying.go")
    return stage.folder / "orders"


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


def test_a_bad_call_or_a_handlers_report_goes_by_the_code_that_failed(stage):
    program = workload("dying/dying.c", "-g")
    ran = stage.play({way: [program, way] for way in ("null", "wild", "report")})
    (null,), (wild,), (report,) = (stage.events(process) for process in ran.values())
    for event in null, wild:
        assert event["stack"][-1] == "dispatch" and "[truncated]" not in event["stack"]
    assert "SIGSEGV on a call to address 0x0, in dispatch (dying.c:" in null["summary"]
    assert "report_crash" in report["stack"]
    assert (report["function"], report["sender"]) == ("write_nowhere", None)


def test_the_last_seconds_of_a_young_process_are_its_own(stage):
    program = workload("dying/dying.c", "-g")
    for process in stage.play({twin: [program, "young"] for twin in "abc"}).values():
        (event,) = stage.events(process)
        before = event["before"]
        last = stage.daemon.get(
            "labels/pid/values", kind="wall", from_=before.pop("from"), **before
        )
        assert last.json()["values"] == [str(process.pid)]


def test_a_signal_from_another_process_names_its_sender(stage, orders):
    programs = [DEBIAN_PYTHON, "-Sc", SLEEPY], [DEBIAN_PYTHON, "-Xfaulthandler", "-Sc", SLEEPY]
    *victims, quitter = (stage.start(*one) for one in [*programs, *[[orders, "wait"]] * 2])
    for process in *victims, quitter:
        process.stdout.readline()
        process.send_signal(signal.SIGQUIT if process is quitter else signal.SIGSEGV)
        process.wait()
    stage.daemon.settle()
    name = Path("/proc/self/comm").read_text().strip()
    for process in victims:
        (event,) = stage.events(process)
        assert event["sender"] == {"name": name, "pid": os.getpid(), "uid": os.getuid()}
        assert f"was ended by a SIGSEGV from {name} (process {os.getpid()}, " in event["summary"]
    assert stage.events(quitter) == []
    assert f"SIGSEGV from {name}  " in smolder("events", "--server", stage.daemon.url).stdout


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


def test_a_panic_at_the_start_of_a_new_build_has_its_goroutine(stage, orders):
    program = orders.with_name("new_orders")
    program.write_bytes(orders.read_bytes() + b"another build")
    program.chmod(0o755)
    # Nothing reads the new file until the process is gone.
    collector = collector_pid(stage.daemon)
    os.kill(collector, signal.SIGSTOP)
    try:
        process = stage.start(program, "at-once")
        process.wait(60)
    finally:
        os.kill(collector, signal.SIGCONT)
    stage.daemon.settle()
    (panic,) = wait_for(lambda: stage.events(process), "the panic")
    assert (panic["cause"], panic["function"]) == ("panic", "main.price")
    assert_in_order(panic["stack"], "main.main", "main.checkout", "main.price", "runtime.exit")


def test_go_crashes_only_if_nothing_recovers(stage, orders):
    ran = stage.play({way: [orders, way] for way in ("panic", "fatal", "recover")})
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
    assert re.search(r", in giveUp \(dying.cjs:\d+\)\.$", abort["summary"])
    assert (throw["cause"], throw["exit_status"]) == ("uncaught_exception", 1)
    assert throw["function"] is None and "standard error" in throw["summary"]
    assert stage.events(ran["exit"]) == []
