"""A mount or a process that does not answer costs only its own names, for as long as that lasts."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import folded
from harness.programs import smolder, wait_for, workload
from harness.scope import Scope
from harness.service import scrape
from harness.stacks import names_by, quality, user_stacks, whole_share
from harness.stalling_mount import StallingMount

FAST = ("--bucket", "1s", "--frequency", 499)


@pytest.fixture
def mount(tmp_path):
    made = StallingMount(tmp_path)
    try:
        wait_for(made.is_up, "the mount")
        yield made
    finally:
        made.close()


@pytest.fixture
def outside():
    """For a process that is to be running before the daemon sees it."""
    with Scope() as made:
        yield made


def start_on_mount(outside, mount, name):
    """A program of its own for each name, which has read all that it needs of its file."""
    shutil.copy(workload("named.c", f"-DHOT=hot_{name}"), mount.source / name)
    process = outside.start(*mount.enter, mount.point / name, 600)

    def has_run():
        fields = Path(f"/proc/{process.pid}/stat").read_text().split()
        return fields[1] == f"({name})" and int(fields[13]) > 2

    wait_for(has_run, "the program to run")
    return process


def enter(scope, process):
    (scope.path / "cgroup.procs").write_text(str(process.pid))


def stacks_of(daemon, comm, **params):
    return user_stacks(daemon, match=f'{{comm="{comm}"}}', **params)


def stalls(daemon):
    return daemon.get("status").json()["stalls"]


def assert_others_are_whole(scope, daemon, before=()):
    scope.run(*before, workload("named.c", "-DHOT=hot_local", name="local"), 0.4)
    daemon.settle()
    stacks = stacks_of(daemon, "local")
    assert whole_share(stacks) > 0.99
    assert folded.under(stacks, "hot_local") > 0.8 * stacks.total()
    status = daemon.get("status").json()
    window = {"from_": status["store"]["oldest"], "to": status["last_bucket_end"]}
    coverage = daemon.get("top", **window).json()["coverage"]
    assert coverage["gaps"] == []
    assert not any(coverage["lost"].values())


def test_only_a_stalled_files_names_wait(scope, outside, profiler, mount):
    remote = start_on_mount(outside, mount, "remote")
    mount.stall()
    enter(scope, remote)
    (stall,) = wait_for(lambda: stalls(profiler), "status to name the mount")
    assert stall["mount"] == f"{mount.point} (fuse)"
    shown = smolder("status", "--server", profiler.url)
    assert f"The mount {mount.point} (fuse) has not answered" in shown.stdout + shown.stderr
    assert scrape(profiler)["stalls"] == 1
    assert_others_are_whole(scope, profiler)
    assert folded.under(stacks_of(profiler, "remote"), "[remote]")
    assert "file_stalled" in {x["cause"] for x in quality(profiler, "remote")["problems"]}

    mount.resume()
    whole = "main", "hot_remote"
    wait_for(lambda: any(x[-2:] == whole for x in stacks_of(profiler, "remote")), "its stacks")
    wait_for(lambda: not stalls(profiler), "the stall to end")


def test_the_daemon_starts_and_stops_during_a_stall(scope, outside, start_daemon, mount):
    """More files wait than there are jobs that may."""
    remotes = [start_on_mount(outside, mount, f"remote{n}") for n in range(6)]
    for remote in remotes:
        remote.send_signal(signal.SIGSTOP)
        enter(scope, remote)
    mount.stall()
    daemon = start_daemon("--cgroup", scope.path, *FAST)
    assert_others_are_whole(scope, daemon)
    scope.run(workload("named.c", "-DHOT=hot_last", name="last"), 0.1)
    daemon.process.terminate()
    assert daemon.process.wait(5) == 0

    daemon.start()
    assert folded.under(stacks_of(daemon, "last"), "hot_last")


def test_a_stalled_debug_folder_costs_no_names(scope, start_daemon, mount):
    daemon = start_daemon(
        "--cgroup", scope.path, *FAST, "--debug-dir", mount.point, wrapper=mount.enter
    )
    mount.stall()
    assert_others_are_whole(scope, daemon, mount.enter)
    assert [stall["mount"] for stall in stalls(daemon)] == [f"{mount.point} (fuse)"]


def test_a_users_mount_cannot_name_roots_program(scope, profiler, mount, tmp_path):
    """Its server says that root owns the forged copy, which has the same build id and code."""
    full, stripped = workload("named.c"), tmp_path / "app"
    rename = "--redefine-sym", "hot_function=hot_forged"
    subprocess.run(["objcopy", *rename, full, mount.source / "forged"], check=True)
    subprocess.run(["strip", full, "-o", stripped], check=True)
    scope.run(*mount.enter, mount.point / "forged", 0.2)
    scope.run(stripped, 0.2)
    profiler.settle()
    assert names_by(profiler, "comm", "hot_") == {"forged": {"hot_forged"}}
    assert stacks_of(profiler, "app")


def test_memory_that_cannot_be_read_holds_up_only_its_own_stacks(scope, outside, profiler, mount):
    (mount.source / "pages").write_bytes(bytes(65536))
    program = workload("stalled_memory.c")
    stuck = outside.start(*mount.enter, program, mount.point / "pages", stdout=subprocess.PIPE)
    assert stuck.stdout.readline() == "ready\n"
    mount.stall()
    enter(scope, stuck)
    assert wait_for(lambda: stalls(profiler), "the stall")[0]["pid"] == stuck.pid
    scope.start("sleep", 600)
    assert_others_are_whole(scope, profiler)
    profiler.settle()
    assert whole_share(stacks_of(profiler, "sleep", kind="offcpu", idle="show")) == 1
    assert stacks_of(profiler, "stalled_memory", kind="offcpu", idle="show")
    profiler.process.terminate()
    assert profiler.process.wait(5) == 0
