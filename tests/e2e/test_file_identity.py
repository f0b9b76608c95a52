"""Files are told apart where their numbers are the same, and are let go however many come."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness.programs import wait_for, workload
from harness.stacks import names_by, user_stacks, whole_share


def version(letter, *flags):
    """All versions have one size, and their function at one offset."""
    return workload("versioned.c", f"-DVERSION=version_{letter}", *flags, name="app")


def test_program_overwritten_in_place_with_its_size_and_time_kept(scope, profiler, tmp_path):
    app = tmp_path / "app"
    for letter in "abc":
        shutil.copy(version(letter), app)
        os.utime(app, (0, 0))
        (tmp_path / letter).symlink_to(app)
        scope.run(tmp_path / letter, 200)
    profiler.settle()
    assert names_by(profiler, "comm", "version_") == {x: {f"version_{x}"} for x in "abc"}


def test_reused_pid_gets_no_earlier_names(scope, profiler, tmp_path):
    for letter in "ab":
        (tmp_path / letter).symlink_to(version(letter, "-no-pie"))
    # clone3 can ask for a pid, and this one is free once the first child has been reaped.
    twice = f"""
import ctypes, os, struct
first = os.spawnl(os.P_NOWAIT, '{tmp_path}/a', 'a', '100')
os.waitpid(first, 0)
wanted = ctypes.c_int(first)
arguments = struct.pack('10Q', 0, 0, 0, 0, 17, 0, 0, 0, ctypes.addressof(wanted), 1)
second = ctypes.CDLL(None).syscall(435, arguments, len(arguments))
if second == 0:
    os.execl('{tmp_path}/b', 'b', '100')
assert second == first
os.waitpid(second, 0)
"""
    scope.run(sys.executable, "-c", twice)
    profiler.settle()
    assert names_by(profiler, "comm", "version_") == {x: {f"version_{x}"} for x in "ab"}


def family(pid):
    children = Path(f"/proc/{pid}/task").glob("*/children")
    return [
        pid,
        *(x for file in children for child in file.read_text().split() for x in family(child)),
    ]


def files_held(daemon):
    """What the daemon's processes have open or mapped."""
    command = "for pid; do ls -l /proc/$pid/fd; cat /proc/$pid/maps; done"
    pids = map(str, family(daemon.process.pid))
    return subprocess.run(["sh", "-c", command, "sh", *pids], capture_output=True, text=True).stdout


def test_many_programs_and_processes_leave_nothing_held(scope, start_daemon, tmp_path):
    """SMOLDER_LONG_TESTS=1 runs 2,000 programs and 20,000 processes."""
    count = 2000 if os.environ.get("SMOLDER_LONG_TESTS") else 300
    flags = "--cgroup", scope.path, "--bucket", "1s", "--frequency", 499
    daemon = start_daemon(*flags, wrapper=["prlimit", "--nofile=256"])
    content = version("a", "-Wl,--build-id=none").read_bytes()
    folder = tmp_path / "programs"
    folder.mkdir()
    memory = []
    for half in range(2):
        for number in range(count // 2):
            program = folder / f"{half}{number:04}"
            program.write_bytes(content.replace(b"version_a", b"ver_" + program.name.encode()))
            program.chmod(0o755)
        scope.run(
            "sh", "-c", f"for x in {folder}/*; do $x 4; for i in $(seq 9); do /bin/true; done; done"
        )
        daemon.settle()
        for program in folder.iterdir():
            program.unlink()
        memory.append(daemon.get("status").json()["sampling"])

    names = names_by(daemon, "comm", "ver_")
    assert len(names) > 0.9 * count
    assert all(found == {f"ver_{comm}"} for comm, found in names.items())
    wait_for(lambda: str(folder) not in files_held(daemon), "the deleted files to be let go")
    assert memory[1]["map_bytes"] < memory[0]["map_bytes"] + (1 << 20)
    assert memory[1]["memory_bytes"] < memory[0]["memory_bytes"] + (8 << 20)
    assert daemon.get("status").json()["unwinding"]["tables"] < 20


def test_process_with_60000_mappings_costs_the_collector_nothing_more(scope, profiler):
    """The unwinder hears of files, and never of mappings, so its work is that for a few files."""
    scope.run(version("a"), 100, 60_000)
    profiler.settle()
    stacks = user_stacks(profiler, match='{comm="app"}')
    assert sum(n for stack, n in stacks.items() if "make_mappings" in stack) > 200
    assert whole_share(stacks) > 0.99
    unwinding = profiler.get("status").json()["unwinding"]
    assert unwinding["files"] < 10
    assert unwinding["processes"] == 0
