"""The kind `holder`, against workloads that time their own waits for locks."""

import subprocess
from dataclasses import dataclass

import pytest

from harness.daemon import Daemon
from harness.jvm import JDKS, java
from harness.programs import WORKLOADS, wait_for, workload
from harness.python import PYTHONS
from harness.scope import Scope
from harness.waiting import PIPES, QUICK, by_root, check_holders, held_by, warm_up, within

CONVOYS = "mutex", "readers", "writers", "flock", "fcntl"
# Its short waits are sampled, and it takes this many for their sum to be within 5%.
BUSY_SECONDS = 20
# A release is not seen while its waiter, having timed out, waits for a CPU.
PROMPTLY = "nice", "-n", "-20"


@dataclass
class Stage:
    scope: Scope
    daemon: Daemon
    began: float
    outputs: dict


def start_and_wait_for_frames(scope, daemon, service, *command):
    """The workload first waits for a line."""
    process = scope.start(*command, below=f"{service}.service", **PIPES)

    def has_frames():
        stacks = daemon.folded(kind="offcpu", match=f'{{service="{service}",wait="pipe"}}')
        return any("olders" in name and name.endswith("_[j]") for x in stacks for name in x)

    wait_for(has_frames, f"the frames of {service}", timeout=120)
    return process


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    """The workloads mostly sleep, so they all run at once."""
    folder = tmp_path_factory.mktemp("holders")
    native, rust = workload("holders.c"), folder / "rusty"
    subprocess.run(["rustc", "-O", "-o", rust, WORKLOADS / "holders.rs"], check=True)
    with Scope() as scope, Daemon(folder, "--cgroup", scope.path, *QUICK) as daemon:
        commands = {
            "java": java(JDKS[-1], "com.shop.Holders"),
            "python": (*PROMPTLY, PYTHONS[0], WORKLOADS / "python" / "holders.py"),
        }
        running = {x: start_and_wait_for_frames(scope, daemon, x, *commands[x]) for x in commands}
        began = warm_up(daemon, lambda *_: scope.run(native, 0.4, folder / "lock", "mutex"))
        for process in running.values():
            print(file=process.stdin, flush=True)
        running["rust"] = scope.start(rust, **PIPES)
        for name, ways in {"c": CONVOYS, "timed": ["timed"], "busy": ["busy"]}.items():
            seconds = BUSY_SECONDS if name == "busy" else 3.2
            running[name] = scope.start(*PROMPTLY, native, seconds, folder / "lock", *ways, **PIPES)
        outputs = {name: x.communicate(timeout=120)[0] for name, x in running.items()}
        daemon.settle()
        yield Stage(scope, daemon, began, outputs)


@pytest.mark.parametrize(
    ("workload_name", "locks"), [("c", 5), ("timed", 1), ("rust", 1), ("python", 2), ("java", 2)]
)
def test_a_convoys_waits_are_charged_to_the_holder(stage, workload_name, locks):
    output = stage.outputs[workload_name]
    assert len(output.splitlines()) == locks
    check_holders(stage.daemon, output, from_=stage.began)


def test_waits_too_short_to_be_all_sampled_go_to_the_slow_holder(stage):
    """It wakes only one of each five that wait for it."""
    total, held, _ = held_by(stage.daemon, "busy", from_=stage.began)
    assert total == within(0.05, int(stage.outputs["busy"].split()[1]))
    assert held > 0.6 * total


def test_waits_for_work_have_no_holder(stage):
    """The Java workload's threads also wait at a barrier, and 16 times 400 ms for futures."""
    java_only = {"match": '{service="java"}', "value": "ns", "from_": stage.began}
    causes = by_root(stage.daemon.folded(kind="offcpu", group_by="wait", **java_only))
    assert causes["result"] > 0.8 * 16 * 0.4e9
    assert stage.daemon.folded(kind="holder", **java_only).total() == within(0.05, causes["lock"])


def test_a_holder_in_another_service_is_named_only_if_it_is_in_scope(stage, tmp_path):
    scope, daemon = stage.scope, stage.daemon
    hold = "sh", "-c", 'exec 3>"$0"; flock 3; echo; read x; flock -u 3', tmp_path / "lock"

    def lock_waits():
        match = '{service="shop",wait="lock"}'
        return daemon.folded(kind="offcpu", match=match, value="ns").total()

    with Scope() as outside:
        for place, name in (outside, "stranger"), (scope, "backup"):
            before = lock_waits()
            holder = place.start(*hold, below=f"{name}.service", **PIPES)
            holder.stdout.readline()
            waiter = scope.start("flock", tmp_path / "lock", "true", below="shop.service")
            wait_for(lambda least=before + 0.5e9: lock_waits() > least, "the wait")
            holder.communicate("\n")
            waiter.wait()
            daemon.settle()
    match = '{waiter_service="shop"}'
    held = by_root(daemon.folded(kind="holder", match=match, group_by="service", value="ns"))
    assert held == {"backup": within(0.05, lock_waits() - before)}
