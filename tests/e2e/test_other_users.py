"""One user's flood, or choice of a name, costs no other user anything."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import folded
from harness.elf import build_id
from harness.programs import wait_for, workload
from harness.service import collector_pid
from harness.stacks import ROUTES, routes_taken, user_stacks, whole_share

MALLORY, ALICE = 61001, 61002
FAST = "--bucket", "1s", "--frequency", 499


@pytest.fixture
def install():
    """Copies a program to a new folder that any user can enter."""
    with tempfile.TemporaryDirectory() as root:

        def copy(program, name):
            folder = Path(tempfile.mkdtemp(dir=root))
            folder.chmod(0o755)
            return shutil.copy(program, folder / name)

        Path(root).chmod(0o755)
        yield copy


def as_user(uid):
    return "setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"


def with_table_of(kib):
    return workload("stack_shapes.c", f"-DBALLAST={kib * 128}", name=f"table_{kib}")


def build(name):
    return workload("named.c", f"-DHOT={name}", f"-Wl,--build-id=0x{name.encode().hex() * 4}")


def status(daemon, part):
    return daemon.get("status").json()[part]


def test_tables_in_use_give_way_to_a_user_who_has_none(scope, start_daemon, install):
    daemon = start_daemon("--cgroup", scope.path, *FAST, "--unwind-budget", "1M")
    flood, victim = install(with_table_of(610), "flood"), install(with_table_of(400), "victim")
    scope.start(*as_user(MALLORY), flood, "spin", 600_000, "by_alloca")
    wait_for(lambda: status(daemon, "unwinding")["table_bytes"] > 610 << 10, "the flood's table")
    scope.run(*as_user(ALICE), victim, "spin", 300, "by_alloca")
    daemon.settle()
    assert routes_taken(user_stacks(daemon, match='{comm="victim"}')) == {ROUTES["by_alloca"]}
    assert status(daemon, "unwinding")["evictions"] > 0


def test_a_flood_of_files_and_stack_copies_leaves_room_for_others(scope, start_daemon, install):
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "2s", "--frequency", 999)
    victim = install(build("total"), "victim")
    flood = scope.start(*as_user(MALLORY), install(workload("many_files.c"), "flood"))

    def flood_is_refused():
        programs = [e for e in status(daemon, "executables") if e["name"] == "flood"]
        return "table_budget" in {p["cause"] for e in programs for p in e["problems"]}

    wait_for(flood_is_refused, "the flood to fill its share", timeout=180)
    scope.run(*as_user(ALICE), victim, 0.3)
    flood.kill()
    daemon.settle()
    stacks = user_stacks(daemon, match='{comm="victim"}')
    assert whole_share(stacks) > 0.99
    assert folded.under(stacks, "total") > 0.8 * stacks.total()


def test_a_flood_of_stacks_leaves_room_in_the_ring(scope, start_daemon, install):
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "1s", "--frequency", 999)
    flood, victim = (install(workload("many_stacks.c"), name) for name in ("flood", "victim"))
    scope.run(*as_user(MALLORY), flood, 10, 900, 0)
    scope.run(*as_user(ALICE), victim, 0, 1, 0.02)
    daemon.settle()
    os.kill(collector_pid(daemon), signal.SIGSTOP)
    try:
        scope.run(*as_user(MALLORY), flood, 600, 900, 0)
        scope.run(*as_user(MALLORY), flood, 100, 8, 0)
        nanoseconds = int(scope.run(*as_user(ALICE), victim, 0, 1, 0.4))
    finally:
        os.kill(collector_pid(daemon), signal.SIGCONT)
    daemon.settle()
    assert status(daemon, "sampling")["lost"]["ring_full"] > 300
    stacks = user_stacks(daemon, match='{comm="victim"}')
    assert folded.under(stacks, "hot") > 0.7 * nanoseconds / 1e6


def releases(daemon, pattern):
    """The releases of each service, but those of the wrappers that start its programs."""
    ours = {build_id(build(name))[:12] for name in ("hot_real", "hot_fake")}

    def values(label, match):
        return daemon.get(f"labels/{label}/values", match=match).json()["values"]

    services = values("service", f'{{service=~"{pattern}"}}')
    return {name: set(values("release", f'{{service="{name}"}}')) & ours for name in services}


def test_a_name_is_not_enough_to_join_a_service(scope, profiler, install):
    real, fake = build("hot_real"), build("hot_fake")
    own_units = f"user.slice/user-{MALLORY}.slice/user@{MALLORY}.service/app.slice"
    mallory, alice = as_user(MALLORY), as_user(ALICE)
    scope.run(*alice, install(real, "shopd"), 0.05, below="system.slice/shop.service")
    scope.run(*mallory, install(fake, "shop"), 0.05)
    scope.run(*mallory, install(fake, "other"), 0.05, below=f"{own_units}/shop.service")
    scope.run(*mallory, install(fake, "job"), 0.05, below="system.slice/ci.service/shop.service")

    scope.run(*alice, install(real, "cart"), 0.05)
    scope.run(*mallory, install(fake, "cart"), 0.05)
    scope.run(install(real, "till"), 0.05)
    scope.run(*mallory, "unshare", "--map-root-user", install(fake, "till"), 0.05)
    profiler.settle()

    expected = {}
    for name in "shop", "cart", "till":
        expected[name] = {build_id(real)[:12]}
        expected[f"{name}/uid-{MALLORY}"] = {build_id(fake)[:12]}
    assert releases(profiler, "shop.*|cart.*|till.*") == expected


def test_the_system_takes_its_name_from_a_user_who_came_first(scope, profiler, install):
    real, fake = build("hot_real"), build("hot_fake")
    scope.start(*as_user(MALLORY), install(fake, "shop"), 600)
    wait_for(lambda: releases(profiler, "shop"), "the user's program")
    scope.run(install(real, "shopd"), 0.05, below="system.slice/shop.service")
    wait_for(lambda: releases(profiler, f"shop/uid-{MALLORY}"), "it to lose the name")


def test_a_service_that_is_stopped_keeps_its_name(scope, start_daemon, install):
    units = "/run/systemd/system"
    script = f'mount -t tmpfs none /run; mkdir -p {units}; : >{units}/shop.service; exec "$@"'
    wrapper = "unshare", "--mount", "sh", "-ec", script, "sh"
    daemon = start_daemon("--cgroup", scope.path, *FAST, wrapper=wrapper)
    for name in "shop", "shopping":
        scope.run(*as_user(MALLORY), install(build("hot_fake"), name), 0.05)
    daemon.settle()
    assert set(releases(daemon, "shop.*")) == {f"shop/uid-{MALLORY}", "shopping"}


def test_workers_that_root_forks_stay_in_its_service(scope, profiler, install):
    script = f"fork ? wait : (POSIX::setuid({ALICE}), $0 = 'worker'); 1 while times < 0.1"
    scope.run(install(shutil.which("perl"), "server"), "-MPOSIX", "-e", script)
    profiler.settle()
    services = profiler.get("labels/service/values", match='{comm="worker"}').json()["values"]
    assert services == ["server"]


def test_a_users_subordinate_ids_count_as_that_user(scope, profiler, install):
    scope.run(install(build("hot_real"), "shop"), 0.05)
    script = f"echo; read go; exec setpriv --reuid=7 {install(build('hot_fake'), 'shop')} 0.05"
    command = *as_user(MALLORY), "unshare", "--user", "--keep-caps", "sh", "-c", script
    inside = scope.start(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    inside.stdout.readline()
    Path(f"/proc/{inside.pid}/uid_map").write_text("0 200000 10")
    inside.communicate("\n")
    profiler.settle()
    assert set(releases(profiler, "shop.*")) == {"shop", f"shop/uid-{MALLORY}"}
