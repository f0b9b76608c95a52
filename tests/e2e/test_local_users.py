"""Who gets in with no token. The callers are real processes of other users.

Each daemon has a user database of its own, mounted over /etc in its own mount namespace.
"""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import urllib.parse
from pathlib import Path

import pytest

from harness.daemon import Daemon
from harness.programs import SMOLDER
from harness.service import connect, run_smolderd, sole_message

NAMES = ["server", "starter", "member", "primary", "logs", "wheeler", "sudoer", "guest", "grafana"]
UIDS = {"root": 0} | {name: 61000 + i for i, name in enumerate(NAMES)} | {"nameless": 61999}
GROUPS = {"smolder": "member", "adm": "logs", "wheel": "wheeler", "sudo": "sudoer", "ops": "guest"}
FULL, READS, NOTHING = (200, 200), (200, 403), (403, 403)
STACKS = "main;work 99\n"


@pytest.fixture
def folder():
    """One that every user can enter."""
    with tempfile.TemporaryDirectory() as made:
        Path(made).chmod(0o755)
        yield Path(made)


def write_database(etc, groups):
    etc.mkdir()
    gids = {name: 62000 + i for i, name in enumerate(GROUPS)}
    primary = dict.fromkeys(UIDS, 65534) | {"root": 0, "primary": gids["smolder"]}
    users = [f"{name}:x:{UIDS[name]}:{primary[name]}::/:/bin/sh\n" for name in ["root", *NAMES]]
    (etc / "passwd").write_text("".join(users))
    (etc / "group").write_text("".join(f"{g}:x:{gids[g]}:{groups[g]}\n" for g in groups))


@pytest.fixture
def start(folder):
    daemons = []

    def start(*flags, groups=GROUPS, env=None, wrapper=()):
        write_database(folder / "etc", groups)
        (folder / "store").mkdir()
        os.chown(folder / "store", UIDS["server"], 65534)
        mount = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc && exec "$@"']
        options = {"wrapper": [*wrapper, *mount, folder / "etc"], "env": env or {}}
        options["env"] |= {"PATH": os.environ["PATH"]}
        daemons.append(Daemon(folder / "store", "--no-collect", *flags, **options))
        return daemons[-1]

    yield start
    for daemon in daemons:
        daemon.stop()


def run_as(user, *command, **options):
    ids = {"user": UIDS[user], "group": 65534, "extra_groups": []}
    return subprocess.run(command, capture_output=True, text=True, cwd="/", **ids, **options)


def call(user, daemon, path, *flags):
    flags = ["-q", "-sS", "--noproxy", "*", "--write-out", "%{http_code}", *flags]
    done = run_as(user, "curl", *flags, daemon.url + path, check=True)
    return int(done.stdout[-3:]), done.stdout[:-3]


def statuses(user, daemon, *flags):
    read = call(user, daemon, "/api/v1/top", *flags)
    # Each file differs, so that none is taken for a retry.
    write = call(user, daemon, "/api/v1/import", "--data-binary", f"{user};{STACKS}", *flags)
    return read[0], write[0]


@pytest.mark.parametrize("address", ["127.0.0.1:0", "[::1]:0"])
def test_each_user_may_do_what_their_groups_allow(start, address):
    daemon = start("--listen", address, env={"SUDO_UID": str(UIDS["starter"])})
    writers = ["root", "server", "starter", "member", "primary"]
    expected = dict.fromkeys(UIDS, NOTHING) | dict.fromkeys(writers, FULL)
    expected |= dict.fromkeys(["logs", "wheeler", "sudoer"], READS)
    assert {user: statuses(user, daemon) for user in UIDS} == expected
    assert {stack[0] for stack in daemon.folded()} == set(writers)


def test_a_stranger_gets_the_page_and_the_health_checks_and_nothing_else(start):
    daemon = start()
    for path in ("/", "/main.js", "/healthz", "/readyz"):
        assert call("guest", daemon, path)[0] == 200
    described = daemon.get("openapi.json").json()["paths"]
    for path in described.keys() - {"/", "/healthz", "/readyz", "/api/v1/openapi.json"}:
        for method in described[path].keys() - {"parameters"}:
            status, body = call("guest", daemon, path, "--globoff", "-X", method.upper())
            assert (status, path) == (403, path) and "'guest'" in body
    assert "'guest' may not" in daemon.log


@pytest.mark.parametrize(("user", "groups"), [("guest", GROUPS), ("logs", {"adm": "logs"})])
def test_the_command_in_the_refusal_lets_the_user_in_at_once(start, folder, user, groups):
    daemon = start(groups=groups)
    client = shutil.copy(SMOLDER, folder)
    command = [client, "release", "shop", "1.0", "--server", daemon.url]
    refused = run_as(user, *command)
    assert refused.returncode != 0 and f"'{user}'" in refused.stderr
    for step in refused.stderr.split("`")[1].split("&&"):
        sudo, program, *arguments = shlex.split(step)
        assert sudo == "sudo"
        subprocess.run([f"/usr/sbin/{program}", "--prefix", folder, *arguments], check=True)
    assert run_as(user, *command).returncode == 0


def test_the_settings_name_more_users(start):
    lists = ["--allow-reader=grafana", "--allow-user=@ops", f"--allow-reader={UIDS['nameless']}"]
    daemon = start(*lists, "--allow-user=logs", "--allow-user=grafanna")
    expected = {"grafana": READS, "guest": FULL, "nameless": READS, "logs": FULL}
    expected |= {"member": FULL, "sudoer": READS, "starter": NOTHING}
    assert {user: statuses(user, daemon) for user in expected} == expected
    assert "the user 'grafanna', which does not exist" in daemon.log


def test_no_auth_lets_everyone_in(start):
    assert statuses("nameless", start("--no-auth")) == FULL


def test_with_tokens_only_named_users_do_without_one(start, folder):
    (folder / "tokens").write_text("secret\n")
    daemon = start("--token-file", folder / "tokens", "--allow-reader", "grafana")
    assert statuses("root", daemon) == statuses("member", daemon) == (401, 401)
    assert statuses("grafana", daemon) == (200, 401)
    assert statuses("guest", daemon, "--user", ":secret") == FULL


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--allow-user", "a, b"], "repeat allow-user"),
        (["--allow-reader", "root", "--no-auth"], "contradicts"),
        (["--allow-reader", "root", "--token-file", "x", "--cors-origin", "*"], "any web site"),
    ],
)
def test_settings_that_would_mislead_are_refused(tmp_path, flags, words):
    assert words in sole_message(run_smolderd("--db", tmp_path / "db", *flags), 2)


# Sends an import, closes its socket as far as it is told to, and prints the reply's status.
SEND = f"""
import socket, sys
with socket.create_connection((sys.argv[1], int(sys.argv[2]))) as link:
    link.sendall(b"POST /api/v1/import HTTP/1.0\\r\\nContent-Length: {len(STACKS)}\\r\\n\\r\\n")
    link.sendall({STACKS.encode()!r})
    if sys.argv[3] == "waits":
        print(link.recv(12)[-3:].decode())
"""


def send(user, daemon, how, host="127.0.0.1"):
    port = str(urllib.parse.urlsplit(daemon.url).port)
    return run_as(user, sys.executable, "-c", SEND, host, port, how, check=True).stdout.strip()


# Where netlink is refused, as by a unit's RestrictAddressFamilies, the daemon reads /proc.
NO_NETLINK = """
import ctypes, errno, os, socket, sys
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(0x7FFF0000))
first_argument_is = (ctypes.c_uint64 * 3)(4 << 32, socket.AF_NETLINK, 0)
call = seccomp.seccomp_syscall_resolve_name(b"socket")
assert not seccomp.seccomp_rule_add_array(rules, 0x50000 | errno.EPERM, call, 1, first_argument_is)
assert not seccomp.seccomp_load(rules)
os.execvp(sys.argv[1], sys.argv[1:])
"""


@pytest.mark.parametrize("wrapper", [[], [sys.executable, "-c", NO_NETLINK]], ids=["diag", "proc"])
def test_a_socket_that_was_closed_early_is_not_taken_for_roots(start, wrapper):
    """The kernel lists a closed socket under user 0."""
    daemon = start(wrapper=wrapper)
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        send("guest", daemon, "leaves")
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    for host in ("127.0.0.1", "::ffff:127.0.0.1"):
        assert send("guest", daemon, "waits", host) == "403"
    assert daemon.get("top").json()["samples"] == 0
    for host in ("127.0.0.1", "::ffff:127.0.0.1"):
        assert send("member", daemon, "waits", host) == "200"


CROWD = """
import socket, sys
links = [socket.create_connection(("127.0.0.1", int(sys.argv[1])), 9, (f"127.0.1.{i}", 0))
         for i in range(1, 40)]
links[-1].sendall(b"GET /healthz HTTP/1.0\\r\\n\\r\\n")
links[-1].recv(1)
"""


def test_a_strangers_connections_do_not_push_out_an_admins(start):
    daemon = start("--max-connections", "8")
    with connect(daemon) as first, connect(daemon) as second:
        port = str(urllib.parse.urlsplit(daemon.url).port)
        run_as("guest", sys.executable, "-c", CROWD, port, check=True)
        for link in (first, second):
            link.sendall(b"GET /api/v1/status HTTP/1.0\r\n\r\n")
            assert link.recv(12).endswith(b"200")
