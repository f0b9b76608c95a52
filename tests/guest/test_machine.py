"""Machines that change under the daemon, or that are locked against it."""

import itertools
import re
import shutil

import pytest

from harness import folded
from harness.guest import KERNELS, Guest, GuestDaemon, shell_line
from harness.programs import wait_for, workload
from harness.waiting import GUEST_FLAGS, by_root, check_thread, self_timings, warm_up

HOUR, YEAR = 3600, 365 * 86400


@pytest.fixture(scope="module")
def machine():
    """A boot of its own, since nothing here puts it back. Lockdown is for good, so it is last."""
    with Guest(KERNELS[0], cpus=3) as booted:
        yield booted


@pytest.fixture(scope="module")
def daemon(machine):
    """Starts with a middle CPU offline, addresses hidden, perf restricted, and lockdown on."""
    machine.run("""
        mount -t securityfs none /sys/kernel/security
        echo integrity >/sys/kernel/security/lockdown
        echo 0 >/sys/devices/system/cpu/cpu1/online
        echo 2 >/proc/sys/kernel/kptr_restrict
        echo 3 >/proc/sys/kernel/perf_event_paranoid""")
    with GuestDaemon(machine, *GUEST_FLAGS) as started:
        yield started


def spin(machine, name, cpu):
    program = machine.install(workload("cpu_split.c", name=name))
    machine.run(shell_line("taskset", "-c", cpu, program, 0.3))


def cpu_seconds(daemon, service):
    return daemon.get("profile", match=f'{{service="{service}"}}').json()["total"] / 1e9


def set_online(machine, daemon, **cpus):
    for cpu, states in cpus.items():
        for state in states:
            machine.run(f"echo {state} >/sys/devices/system/cpu/{cpu}/online")
    daemon.settle()


def test_every_online_cpu_is_sampled(machine, daemon):
    assert daemon.get("status").json()["sampling"]["cpus"] == 2
    spin(machine, "past_the_gap", 2)
    set_online(machine, daemon, cpu1=[1], cpu2=[0, 1])
    wait_for(lambda: daemon.get("status").json()["sampling"]["cpus"] == 3, "the new CPU")
    spin(machine, "came_late", 1)
    spin(machine, "came_back", 2)
    daemon.settle()
    for service in ("past_the_gap", "came_late", "came_back"):
        assert cpu_seconds(daemon, service) > 0.1, service
    # Emulated CPUs take turns, so the tests that follow are quicker and steadier with one.
    set_online(machine, daemon, cpu1=[0], cpu2=[0])
    wait_for(lambda: daemon.get("status").json()["sampling"]["cpus"] == 1, "the CPUs to go")


def test_kernel_frames_are_named_though_addresses_are_hidden(daemon):
    daemon.settle()
    stacks = daemon.folded(kind="offcpu", match='{thread="oom_reaper"}')
    assert folded.under(stacks, "oom_reaper_[k]") == folded.total(stacks) > 0
    assert not daemon.folded(kind="offcpu", focus="^bpf_trampoline")


def test_a_throttled_cgroup_waits_in_the_run_queue(machine, daemon):
    waits = machine.install(workload("waits.c"))
    warm_up(daemon, lambda *arguments: machine.run(shell_line(waits, *arguments)))
    output = machine.run(f"""
        cd /sys/fs/cgroup; echo +cpu >cgroup.subtree_control; mkdir tight
        echo 20000 100000 >tight/cpu.max
        sh -c 'echo $$ >tight/cgroup.procs; exec {waits} 1.5 0 "" runnable'""")
    daemon.settle()
    timing = self_timings(output)["runnable"]
    assert timing["cpu"] < 0.4 * timing["elapsed"]
    check_thread(daemon, "runnable", timing)
    groups = daemon.get("stalls", match='{thread="runnable"}').json()["groups"]
    (throttled,) = [group for group in groups if group["longest"]["cause"] == "throttled"]
    assert throttled["count"] >= 5 and 0.05 <= throttled["duration"] < 0.2
    assert "CPU quota" in throttled["explanation"] and throttled["longest"]["other_stack"]


def test_a_reused_pid_gets_its_own_labels(machine, daemon):
    one = machine.install(workload("cpu_split.c", name="first_owner"))
    two = machine.install(workload("many_stacks.c", name="second_owner"))
    pids = machine.run(f"""
        for command in "{one} 0.2" "{two} 0 0 0.2"; do
            echo 20000 >/proc/sys/kernel/ns_last_pid; $command >/dev/null & echo $!; wait $!
        done""")
    assert pids.split() == ["20001", "20001"]
    daemon.settle()
    match = '{service=~".*_owner"}'
    for function, service in (("sixty", "first_owner"), ("hot", "second_owner")):
        stacks = daemon.folded(match=match, group_by="service", focus=f"^{function}$")
        assert set(by_root(stacks)) == {service}


def test_clock_steps_make_no_wrong_duration_and_lose_nothing(machine, daemon):
    def reaper(**window):
        """A thread that always sleeps, so that its time is the time that has passed."""
        match = '{thread="oom_reaper"}'
        return daemon.get("profile", kind="offcpu", match=match, **window).json()["total"] / 1e9

    def bucket_ends_near(time):
        return abs(daemon.get("status").json()["last_bucket_end"] - time) < HOUR / 2

    def uptime():
        return float(machine.read("/proc/uptime").split()[0])

    daemon.settle()
    now = int(machine.run("date +%s"))
    earlier = {"from_": now - 600, "to": now - 1}
    ever = {"from_": now - 2 * HOUR, "to": now + 2 * YEAR}
    kept, before, began = reaper(**earlier), reaper(**ever), uptime()
    for offset in (HOUR, -HOUR, YEAR, 600):
        machine.run(f"date -s @{now + offset}")
        wait_for(lambda at=now + offset: bucket_ends_near(at), "a bucket by the new clock")

    assert reaper(**earlier) == kept > 0
    assert reaper(**ever) - before == pytest.approx(uptime() - began, abs=3)


_folders = itertools.count()


def refusal(machine, prefix=""):
    db = f"/tmp/refused-{next(_folders)}.db"
    done = machine.execute(f"{prefix} /usr/bin/smolderd --db {db} --listen 127.0.0.1:0")
    assert done.returncode == 1
    (message,) = done.stderr.decode().splitlines()
    return message


def test_a_paranoid_kernel_names_the_capability_that_it_wants(machine):
    machine.run("echo 3 >/proc/sys/kernel/perf_event_paranoid")
    setpriv = machine.install(shutil.which("setpriv"))
    message = refusal(machine, f"{setpriv} --bounding-set=-sys_admin")
    assert re.search("perf_event_paranoid.*CAP_SYS_ADMIN", message)


def test_a_kernel_without_btf_is_named(machine):
    hide = "unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf; exec \"$@\"' sh"
    assert "CONFIG_DEBUG_INFO_BTF" in refusal(machine, hide)


def test_a_lockdown_that_hides_the_kernel_is_named(machine):
    machine.run("mount -t securityfs none /sys/kernel/security || true")
    machine.run("echo confidentiality >/sys/kernel/security/lockdown")
    assert "lockdown=integrity" in refusal(machine)
    machine.run("umount /sys/kernel/security")
    assert "lockdown=integrity" in refusal(machine)
