"""The two processes: starting, stopping, dying, privileges, and a disk that fills."""

import json
import os
import pwd
import signal
import socket
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import folded
from harness.daemon import Daemon
from harness.programs import SMOLDERD, smolder, wait_for
from harness.service import (
    burner,
    children,
    collector_pid,
    has_ended,
    only_child,
    process_status,
    scrape,
)

NOBODY = pwd.getpwnam("nobody")


@pytest.fixture
def nobodys_folder():
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, NOBODY.pw_uid, NOBODY.pw_gid)
        yield Path(folder)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT], ids=lambda how: how.name)
def test_stopping_stores_the_open_bucket(scope, nobodys_folder, how):
    flags = ["--cgroup", scope.path, "--bucket", "60s", "--frequency", 999]
    with Daemon(nobodys_folder, *flags) as daemon:
        collector = collector_pid(daemon)
        used = float(scope.run(*burner(0.5)))
        assert daemon.stop(how) == 0
        assert has_ended(collector)
        assert len(daemon.log.splitlines()) == 1, daemon.log
    with Daemon(nobodys_folder, "--no-collect") as reader:
        assert folded.total(reader.folded()) / 1e6 == pytest.approx(used, rel=0.15)


def test_the_server_exits_when_the_collector_is_killed(profiler):
    os.kill(collector_pid(profiler), signal.SIGKILL)
    assert profiler.process.wait(60) == 1
    assert "the collector was killed by SIGKILL" in profiler.log


def test_the_collector_exits_when_the_server_is_killed(profiler):
    collector = collector_pid(profiler)
    profiler.stop(signal.SIGKILL)
    wait_for(lambda: has_ended(collector), "the collector to exit")


def test_both_exit_when_the_helper_is_killed_and_the_open_bucket_is_kept(scope, tmp_path):
    with Daemon(tmp_path, "--cgroup", scope.path, "--bucket=60s", "--frequency=999") as daemon:
        used = float(scope.run(*burner(0.5)))
        os.kill(only_child(collector_pid(daemon)), signal.SIGKILL)
        assert daemon.process.wait(60) == 1
        assert "the helper that starts workers died" in daemon.log
    with Daemon(tmp_path, "--no-collect") as reader:
        assert folded.total(reader.folded()) / 1e6 == pytest.approx(used, rel=0.15)


def test_the_out_of_memory_killer_prefers_a_parser_to_the_helper(scope, start_daemon):
    def score(pid):
        return int(Path(f"/proc/{pid}/oom_score_adj").read_text())

    # A worker lives for as long as it waits for this server.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        flags = ["--cgroup", scope.path, "--bucket=1s", "--debuginfod", url]
        daemon = start_daemon(*flags, env={})
        scope.start(*burner(0.3), stdout=subprocess.DEVNULL)
        silent.settimeout(60)
        with silent.accept()[0]:
            helper = only_child(collector_pid(daemon))
            wait_for(lambda: len(children(helper)) == 1, "the other workers to finish")
            assert score(only_child(helper)) == 1000
            wait_for(lambda: score(helper) == score(daemon.process.pid), "the helper's own score")


def assert_no_privilege(pid, uid):
    for thread in Path(f"/proc/{pid}/task").iterdir():
        status = process_status(f"{pid}/task/{thread.name}")
        assert status["Uid"].split() == [str(uid)] * 4
        assert {int(status[f"Cap{kind}"], 16) for kind in ("Inh", "Prm", "Eff", "Amb", "Bnd")} == {
            0
        }
        assert status["NoNewPrivs"] == "1"


def test_the_server_runs_as_the_folders_owner_and_the_store_is_private(scope, nobodys_folder):
    with Daemon(nobodys_folder, "--cgroup", scope.path) as daemon:
        assert_no_privilege(daemon.process.pid, NOBODY.pw_uid)
        assert "0" not in process_status(daemon.process.pid)["Groups"].split()
        files = list(nobodys_folder.glob("smolder.db*"))
        assert daemon.db in files
        for file in files:
            assert file.stat().st_uid == NOBODY.pw_uid
            assert not file.stat().st_mode & stat.S_IRWXO

        held = [os.readlink(fd) for fd in Path(f"/proc/{collector_pid(daemon)}/fd").iterdir()]
        assert not [name for name in held if "smolder.db" in name]
        tcp = Path("/proc/net/tcp").read_text().splitlines()[1:]
        assert not {f"socket:[{line.split()[9]}]" for line in tcp} & set(held)


def test_arguments_and_the_environment_are_neither_stored_nor_logged(scope, start_daemon):
    flags = ["--cgroup", scope.path, "--bucket=1s", "--frequency=499", "--verbose"]
    daemon = start_daemon(*flags, "--label-from-env=team=TEAM")
    env = {"TEAM": "payments", "PASSWORD": "hunter2"}
    scope.run(*burner(0.3), "--password=hunter2", env=env)
    daemon.settle()
    replies = daemon.get("status").text + daemon.get("/metrics").text
    replies += daemon.get("profile", kind="wall", format="folded").text
    daemon.stop()
    stored = daemon.db.read_bytes()
    assert b"payments" in stored and b"hunter2" not in stored
    assert "hunter2" not in replies + daemon.log


def test_even_as_root_the_server_has_no_capability(server):
    assert_no_privilege(server.process.pid, 0)


def test_a_missing_folder_is_made_for_the_user(start_daemon, nobodys_folder):
    db = nobodys_folder / "new" / "smolder.db"
    start_daemon("--no-collect", "--db", db, "--user", "nobody")
    assert db.stat().st_uid == db.parent.stat().st_uid == NOBODY.pw_uid


def test_listen_none_opens_no_port(tmp_path, scope):
    flags = ["--config=/dev/null", f"--db={tmp_path}/db", "--listen=none", "--cgroup", scope.path]
    with subprocess.Popen([SMOLDERD, *flags], stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            ports = subprocess.run(["ss", "-Hltnp"], capture_output=True, text=True).stdout
        finally:
            process.terminate()
    assert "sampling" in line and "serving" not in line
    assert f"pid={process.pid}," not in ports
    assert process.returncode == 0


def test_systemd_hears_of_readiness_and_stopping_and_the_watchdog_is_fed(start_daemon, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(60)
        env = {"NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "300000"}
        daemon = start_daemon("--no-collect", env=env)
        ready, status = manager.recv(4096).decode().split("\n")
        assert ready == "READY=1" and daemon.url in status
        assert [manager.recv(4096), manager.recv(4096)] == [b"WATCHDOG=1"] * 2
        daemon.stop()
        wait_for(lambda: manager.recv(4096).startswith(b"STOPPING=1\n"), "word of stopping")


def test_a_cgroup_is_followed_when_a_restart_makes_it_anew(scope, start_daemon):
    groups = [scope.path / "api.service", scope.path / "db.service"]
    for group in groups:
        group.mkdir()
    daemon = start_daemon("--cgroup", groups[0], "--cgroup", groups[1], "--bucket=1s")
    for restarts in (1, 2):
        groups[0].rmdir()
        sleeper = scope.start("sleep", 600, below=groups[0].name)
        wait_for(lambda n=restarts: daemon.log.count("made anew") == n, "the new cgroup")
        match = f'{{pid="{sleeper.pid}"}}'
        wait_for(lambda m=match: daemon.folded(kind="offcpu", match=m), "its process")
        sleeper.kill()
        sleeper.wait()
    untouched = scope.start("sleep", 600, below=groups[1].name)
    wait_for(lambda: daemon.folded(kind="offcpu", match=f'{{pid="{untouched.pid}"}}'), "the other")


def test_status_works_with_no_daemon(server):
    server.post("import", "main;work 99\n")
    served = server.get("status").json()
    server.stop()
    direct = json.loads(smolder("status", "--db", server.db, "--json").stdout)
    assert (direct["collecting"], direct["started"]) == (False, None)
    for key in ("uuid", "oldest", "newest", "format"):
        assert direct["store"][key] == served["store"][key] is not None


def test_announced_releases_outlive_a_restart(profiler, scope):
    profiler.post("releases", service="sh", release="v7")
    profiler.post("releases", service="dash", release="v7")
    profiler.stop()
    profiler.start()
    scope.run("sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done")
    profiler.settle()
    assert "v7" in profiler.get("labels/release/values").json()["values"]


def test_buckets_wait_in_memory_while_the_disk_is_full(start_daemon, scope, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = f'mount -t tmpfs -o size=8m tmpfs {disk} && exec "$@"'
    flags = ["--cgroup", scope.path, "--bucket=1s", "--frequency=999", "--db", disk / "db"]
    daemon = start_daemon(*flags, wrapper=["unshare", "--mount", "sh", "-c", mount, "sh"])
    filler = Path(f"/proc/{daemon.process.pid}/root{disk}/filler")
    subprocess.run(["dd", "if=/dev/zero", f"of={filler}", "bs=4k"], capture_output=True)

    wait_for(lambda: daemon.request("/readyz").status == 503, "the store to fail")
    used = float(scope.run(*burner(1)))
    wait_for(lambda: scrape(daemon)["buckets_queued"] >= 2, "buckets to queue")
    assert any("full" in warning for warning in daemon.get("status").json()["warnings"])
    assert daemon.request("import", "main;work 1\n").status == 507
    assert daemon.get("/healthz").text == "ok\n"

    filler.unlink()
    daemon.settle()
    reply = daemon.get("top").json()
    assert reply["total"] / 1e9 == pytest.approx(used, rel=0.15)
    assert "store_failed" not in reply["coverage"]["lost"]
    assert daemon.get("/readyz").text == "ok\n"
    assert daemon.log.count("keeping buckets in memory") == 1
