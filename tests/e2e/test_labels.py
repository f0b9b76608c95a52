"""Each sample carries its process's service, release, container and names."""

import json
import os
import shutil
import subprocess
import sys

from harness.elf import build_id
from harness.programs import wait_for, workload

FAST = ("--bucket", "1s", "--frequency", 499)
POD_UID = "1b7c2f0e-55aa-4c1d-9e7b-0123456789ab"


def build(name, program="app"):
    return workload(
        "named.c", f"-DHOT={name}", f"-Wl,--build-id=0x{name.encode().hex() * 4}", name=program
    )


def release_of(program):
    return build_id(program)[:12]


def values(daemon, label, **wanted):
    match = ",".join(f'{name}="{value}"' for name, value in wanted.items())
    return set(daemon.get(f"labels/{label}/values", match=f"{{{match}}}").json()["values"]) - {""}


def test_a_new_build_at_the_same_path_is_a_new_release(scope, profiler, tmp_path):
    old, new = build("old"), build("new")
    for program in (old, new):
        scope.run(shutil.copy(program, tmp_path / "shop"), 0.1)
    anonymous = workload("named.c", "-Wl,--build-id=none", name="anonymous")
    scope.run(anonymous, 0.1)
    profiler.settle()
    assert values(profiler, "release", service="shop") == {release_of(old), release_of(new)}
    assert len(values(profiler, "release", service="anonymous")) == 1


def test_a_program_goes_by_the_link_that_started_it(scope, profiler, tmp_path):
    shutil.copy(build("old"), tmp_path / "shop-check")
    (tmp_path / "shop-server").symlink_to("shop-check")
    scope.run(tmp_path / "shop-server", 0.05)
    profiler.settle()
    assert values(profiler, "service", comm="shop-server") == {"shop-server"}


def test_a_services_helpers_make_no_releases(scope, start_daemon, tmp_path):
    """The main process is asleep before the daemon starts, and is never sampled."""
    unit = "system.slice/shop.service"
    main = shutil.copy(shutil.which("cat"), tmp_path / "shopd")
    asleep = scope.start(main, below=unit, stdin=subprocess.PIPE)
    wait_for(lambda: os.readlink(f"/proc/{asleep.pid}/exe") == str(main), "the main process")
    daemon = start_daemon("--cgroup", scope.path, *FAST, "--no-offcpu")
    for helper in (build("one", "resize"), build("two", "compress")):
        scope.run(helper, 0.1, below=unit)
    daemon.settle()
    assert values(daemon, "comm", service="shop") >= {"resize", "compress"}
    assert values(daemon, "release", service="shop") == {release_of(main)}


def test_old_and_new_run_side_by_side_in_one_unit_under_a_shell(scope, profiler):
    old, new = build("old"), build("new")
    scope.start("sh", "-c", f"{old} 600 & {new} 600 & wait", below="system.slice/shop.service")
    both = {release_of(old), release_of(new)}
    wait_for(lambda: values(profiler, "release", service="shop") >= both, "both releases")
    assert values(profiler, "release", service="shop") == both


def test_an_announcement_names_later_processes_and_survives_a_restart(scope, profiler):
    program = build("old")
    before = scope.start(program, 600)
    wait_for(lambda: values(profiler, "release", pid=before.pid), "the first process")
    profiler.post("releases", service="app", release="v2")
    after = scope.start(program, 600)
    wait_for(lambda: values(profiler, "release", pid=after.pid), "the second process")
    profiler.stop()
    profiler.start()
    profiler.settle()
    profiler.settle()
    assert values(profiler, "release", pid=before.pid) == {release_of(program)}
    assert values(profiler, "release", pid=after.pid) == {"v2"}


def test_only_the_named_variables_are_kept_and_no_command_line(scope, start_daemon):
    flags = ("--label-from-env", "release=VERSION", "--label-from-env", "team=TEAM")
    daemon = start_daemon("--cgroup", scope.path, *FAST, *flags)
    environment = os.environ | {"VERSION": "1.4.2", "TEAM": "pay", "TEAM_KEY": "hunter2-variable"}
    scope.run(build("old"), 0.3, "hunter2-argument", env=environment)
    daemon.settle()
    assert values(daemon, "release", service="app") == {"1.4.2"}
    assert values(daemon, "team", service="app") == {"pay"}
    assert b"hunter2" not in daemon.get("status").body
    daemon.stop()
    assert not any(b"hunter2" in file.read_bytes() for file in daemon.db.parent.iterdir())


def test_a_process_first_sampled_within_its_exec_has_its_environment_read(scope, start_daemon):
    daemon = start_daemon("--cgroup", scope.path, *FAST, "--label-from-env", "team=TEAM")
    slow_to_lay_out = [""] * 150_000
    for team in "abc":
        scope.run(build("old"), 0.3, *slow_to_lay_out, env=os.environ | {"TEAM": team})
    daemon.settle()
    assert values(daemon, "team", service="app") == set("abc")


def test_rules_set_the_service_and_leave_processes_out(scope, start_daemon):
    rules = ("--exclude", "exe=backup", "--service-rule", "shop-$1:cgroup=.*/tenant-(\\w+)")
    daemon = start_daemon("--cgroup", scope.path, *FAST, *rules)
    scope.run(build("one", "backup"), 0.1)
    scope.run(build("two", "backup-checker"), 0.1)
    scope.run(build("old"), 0.1, below="tenant-acme")
    daemon.settle()
    assert values(daemon, "service") - {"dash", "sh"} == {"backup-checker", "shop-acme"}


def test_a_pool_is_one_thread_and_only_lasting_processes_have_pids(scope, profiler):
    script = """if True:
        import ctypes, threading, time
        def work(number):
            ctypes.CDLL(None).prctl(15, f"worker-{number}".encode())
            time.sleep(600)
        for number in range(20):
            threading.Thread(target=work, args=[number]).start()"""
    pool = scope.start(sys.executable, "-c", script)
    scope.run("sh", "-c", f"for i in $(seq 20); do {build('old')} 0.005; done")
    profiler.settle()
    profiler.settle()
    threads = profiler.get("labels/thread/values", kind="wall", match=f'{{pid="{pool.pid}"}}')
    assert {name for name in threads.json()["values"] if "worker" in name} == {"worker-*"}
    assert values(profiler, "comm", service="app") == {"app"}
    assert len(values(profiler, "pid", service="app")) <= 2


def test_containers_are_named_from_the_runtimes_files(scope, start_daemon, tmp_path):
    """The daemon gets a /var of its own. Every process has gone by the bucket's end."""
    kube, docker, unknown = "a1" * 32, "b2" * 32, "c3" * 32
    var = tmp_path / "var"
    (var / "log/containers").mkdir(parents=True)
    (var / f"log/containers/cart-7d9f8b6c5d-x2k4q_shop_cart-api-{kube}.log").symlink_to("/nowhere")
    record = var / f"lib/docker/containers/{docker}/config.v2.json"
    record.parent.mkdir(parents=True)
    labels = {"com.docker.compose.service": "db"}
    config = {"Labels": labels, "Image": "postgres:17"}
    record.write_text(json.dumps({"Name": "/blog-db-1", "Image": "d4" * 32, "Config": config}))
    wrapper = ("unshare", "--mount", "sh", "-c", f'mount --bind {var} /var && exec "$@"', "sh")
    daemon = start_daemon("--cgroup", scope.path, *FAST, wrapper=wrapper)

    pod = f"kubepods.slice/kubepods-pod{POD_UID.replace('-', '_')}.slice"
    for cgroup in (f"{pod}/cri-containerd-{kube}.scope", f"docker/{docker}", f"docker/{unknown}"):
        scope.run(build("old"), 0.05, below=cgroup)
        (scope.path / cgroup).rmdir()
    daemon.settle()
    assert values(daemon, "container", comm="app") == {"cart-api", "blog-db-1", unknown[:12]}
    assert values(daemon, "service", pod="cart-7d9f8b6c5d-x2k4q", namespace="shop") == {"shop/cart"}
    assert values(daemon, "service", container="blog-db-1") == {"db"}
    assert values(daemon, "release", service="db") == {"17@d4d4d4d4d4d4"}
    assert values(daemon, "service", container=unknown[:12], comm="app") == {"app"}
