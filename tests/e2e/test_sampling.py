"""On-CPU sampling: its accuracy, its scope, its account of losses, and its confinement."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import folded
from harness.accounts import check_accounts
from harness.programs import SMOLDERD, wait_for, workload
from harness.scope import Scope
from harness.waiting import PIPES, QUICK, by_root, within

SHELL = ("sh", "dash")


def named(name):
    return workload("cpu_split.c", name=name)


def services(daemon, **params):
    return by_root(daemon.folded(group_by="service", value="ns", **params))


def collector_of(daemon):
    pid = daemon.process.pid
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])


def test_three_functions_get_their_shares_and_the_total_is_right(scope, profiler):
    spent = int(scope.run(workload("cpu_split.c"), 2))
    profiler.settle()
    stacks = profiler.folded(value="ns")
    assert folded.total(stacks) == within(0.05, spent)
    for name, share in (("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1)):
        assert folded.under(stacks, name) / folded.total(stacks) == pytest.approx(share, abs=0.03)
    profiler.settle()
    assert not any(check_accounts(profiler)["sampling"]["lost"].values())


def test_sigterm_stores_the_open_bucket(scope, start_daemon):
    began = time.time()
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "60s", "--frequency", 999)
    spent = int(scope.run(workload("cpu_split.c"), 0.5))
    assert daemon.stop() == 0
    stopped = time.time()
    daemon.start()
    reply = daemon.get("profile").json()
    assert reply["total"] == within(0.15, spent)
    assert began < reply["coverage"]["oldest"] < reply["coverage"]["newest"] <= stopped


def test_cgroups_cover_their_subtrees_and_nothing_else(scope, start_daemon):
    for name in ("first", "second", "other"):
        (scope.path / name).mkdir()
    daemon = start_daemon(
        "--cgroup", scope.path / "first", "--cgroup", scope.path / "second", *QUICK
    )
    for name, group in (("nested", "first/a/b"), ("direct", "second"), ("outsider", "other")):
        assert scope.start(named(name), 0.1, below=group, **PIPES).wait() == 0
    daemon.settle()
    assert (
        {"nested", "direct"} <= set(services(daemon, kind="wall")) <= {"nested", "direct", *SHELL}
    )
    assert "outsider" not in daemon.get("status").text


def test_pid_covers_descendants_old_new_and_orphaned(scope, start_daemon, tmp_path):
    script = f"""
        mkfifo go done
        sh -c 'echo ready; read x <go; exec {named("existing")} 0.1' &
        read x
        echo >go; wait
        ( (sleep 0.1; exec {named("orphan")} 0.1 >done) & )
        cat done
        exec {named("execed")} 0.1"""
    root = scope.start("sh", "-c", script, cwd=tmp_path, **PIPES)
    assert root.stdout.readline() == "ready\n"
    daemon = start_daemon("--pid", root.pid, *QUICK)
    scope.run(named("outsider"), 0.1)
    root.communicate("\n", timeout=120)
    daemon.settle()
    seen = set(services(daemon, kind="wall"))
    assert {"existing", "orphan", "execed"} <= set(services(daemon))
    assert seen <= {"existing", "orphan", "execed", *SHELL, "sleep", "cat"}


def test_a_pid_namespace_is_profiled_alone_with_its_own_pids(scope, start_daemon):
    inside = f'{named("inner")} 60 & unshare --pid --fork {named("nested")} 60 & exec "$@"'
    unshare = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child=SIGKILL"]
    daemon = start_daemon(*QUICK, wrapper=[*unshare, "sh", "-c", inside, "sh"])
    scope.run(named("outsider"), 0.1)

    def pids(service):
        match = f'{{service="{service}"}}'
        return daemon.get("labels/pid/values", match=match).json()["values"]

    wait_for(lambda: pids("inner") and pids("nested"), "their pids")
    assert pids("inner") == ["2"]
    assert 3 < int(*pids("nested")) < 20
    assert "outsider" not in services(daemon, kind="wall")
    assert "PID namespace" in daemon.log
    daemon.stop(signal.SIGKILL)


def test_brief_processes_are_labelled_to_their_last_sample(scope, profiler):
    """Each execs another, and has a name that is too long for `comm` to stand in for it."""
    first, second = named("the_first_brief_program"), named("the_second_brief_program")
    loop = f"for i in $(seq 100); do {first} 0.003; env {second} 0.003; done"
    spent = [int(line) for line in scope.run("sh", "-c", loop).split()]
    profiler.settle()

    seen = services(profiler)
    assert set(seen) <= {first.name, second.name, *SHELL, "env", "seq"}
    assert seen[first.name] == within(0.3, sum(spent[::2]))
    others = profiler.folded(match='{service!~"the_.*"}')
    assert not folded.under(others, "sixty")
    exits = by_root(profiler.folded(group_by="service", focus="^do_exit$"))
    assert exits[first.name] + exits[second.name] > 0


def test_an_excluded_process_is_left_out_and_is_no_loss(scope, start_daemon):
    daemon = start_daemon("--cgroup", scope.path, *QUICK, "--exclude", "comm=secret")
    scope.start(workload("stuck.c", name="secret"), **PIPES)
    scope.run(named("secret"), 0.2)
    scope.run(named("public"), 0.1)
    daemon.settle()
    daemon.settle()
    assert "secret" not in services(daemon, kind="wall")
    assert "public" in services(daemon)
    assert not daemon.get("profile", kind="wall").json()["coverage"]["lost"]
    check_accounts(daemon)


def test_many_distinct_stacks_then_a_hot_one_lose_nothing(scope, start_daemon):
    count = int(os.environ.get("SMOLDER_TEST_STACKS", 1000))  # 50,000 take two minutes of CPU
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "60s", "--frequency", 999)
    spent = int(scope.run(workload("many_stacks.c"), count, 16, 0.5, timeout=1000))
    daemon.stop()
    daemon.start()

    stacks = daemon.folded(value="ns")
    paths = {tuple(name for name in stack if name in ("left", "right")) for stack in stacks}
    assert sum(len(path) == 16 for path in paths) > 0.9 * count  # a tick can miss one
    assert folded.under(stacks, "hot") == within(0.15, spent)
    assert not daemon.get("profile").json()["coverage"]["lost"]


def test_more_stacks_in_a_bucket_than_the_map_holds_lose_nothing(scope, start_daemon):
    count = 6000
    crowd = scope.start(workload("crowd.c"), count, 0, **PIPES)
    assert crowd.stdout.readline() == "ready\n"
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "1s")
    daemon.settle()
    daemon.settle()

    status = daemon.get("status").json()
    assert not any(status["sampling"]["lost"].values())
    assert not any(status["offcpu"]["lost"].values())
    end = status["last_bucket_end"]
    parked = daemon.folded(kind="offcpu", focus="^doze$", from_=end - 1, to=end)
    assert len(parked) == count
    assert set(parked.values()) == {1_000_000}


def test_what_a_stalled_collector_loses_is_counted_and_shown(scope, start_daemon):
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "1s", "--frequency", 999)
    program = workload("many_stacks.c")
    scope.run(program, 10, 900, 0)
    daemon.settle()
    os.kill(collector_of(daemon), signal.SIGSTOP)
    try:
        scope.run(program, 600, 900, 0)
    finally:
        os.kill(collector_of(daemon), signal.SIGCONT)
    daemon.settle()
    spent = int(scope.run(program, 0, 0, 0.3))
    daemon.settle()
    daemon.settle()

    lost = check_accounts(daemon)["sampling"]["lost"]["ring_full"]
    assert lost > 100
    assert daemon.get("profile").json()["coverage"]["lost"]["ring_full"] == lost
    assert folded.under(daemon.folded(value="ns"), "hot") == within(0.2, spent)


def test_the_collector_is_confined(profiler):
    allowed = {"dac_read_search", "sys_ptrace", "perfmon", "bpf", "checkpoint_restore"}
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) >= 3:
        allowed.add("sys_admin")
    bits = {"dac_read_search": 2, "sys_ptrace": 19, "sys_admin": 21}
    bits |= {"perfmon": 38, "bpf": 39, "checkpoint_restore": 40}
    for thread in Path(f"/proc/{collector_of(profiler)}/task").iterdir():
        status = dict(re.findall(r"(\w+):\s+(.*)", (thread / "status").read_text()))
        assert int(status["CapPrm"], 16) == sum(1 << bits[name] for name in allowed)
        assert (status["Seccomp"], status["NoNewPrivs"]) == ("2", "1")


def refusal(tmp_path, *flags, wrapper=(), env=None):
    own = ["--config", "/dev/null", "--db", tmp_path / "db", "--listen", "127.0.0.1:0"]
    command = [*wrapper, SMOLDERD, *own, *map(str, flags)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, env=env)
    assert done.returncode in (1, 2)
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def test_a_bad_scope_is_named(tmp_path):
    assert "No such file" in refusal(tmp_path, "--cgroup", "/nowhere")
    assert f"--cgroup {tmp_path}: that is not a cgroup v2" in refusal(
        tmp_path, "--cgroup", tmp_path
    )
    assert "there is no process 4194303" in refusal(tmp_path, "--pid", 4194303)
    with Scope() as scope:
        stuck = scope.start(workload("stuck.c"), **PIPES)
        stuck.stdout.readline()
        thread = next(tid for tid in os.listdir(f"/proc/{stuck.pid}/task") if int(tid) != stuck.pid)
        assert f"{thread} is a thread" in refusal(tmp_path, "--pid", thread)


def test_missing_privilege_and_a_bad_hook_say_what_to_do(scope, tmp_path):
    flags = ("--cgroup", scope.path)
    unprivileged = [shutil.which("setpriv"), "--bounding-set=-bpf,-sys_admin"]
    assert re.search("CAP_BPF.*sudo", refusal(tmp_path, *flags, wrapper=unprivileged))
    env = os.environ | {"SMOLDER_OFFCPU_HOOK": "kprobe"}
    assert re.search("no hook 'kprobe'.*sys_exit", refusal(tmp_path, *flags, env=env))
