"""Flags, the config file and --check; each mistake gets one message that names it."""

import re
import socket
import sqlite3

import pytest

from harness.programs import ROOT
from harness.service import run_smolderd, sole_message

NO_PRIVILEGE = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]

# Runs its arguments with bpf() failing as it does in a kernel that was built without it.
WITHOUT_BPF = """
import ctypes, errno, os, sys
ALLOW, FAIL = 0x7FFF0000, 0x50000 | errno.ENOSYS
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
seccomp.seccomp_rule_add(rules, FAIL, seccomp.seccomp_syscall_resolve_name(b"bpf"), 0)
assert seccomp.seccomp_load(rules) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture
def db(tmp_path):
    return tmp_path / "smolder.db"


@pytest.fixture
def config(tmp_path):
    return tmp_path / "smolderd.conf"


def settings(daemon):
    return daemon.get("status").json()["settings"]


def test_defaults(server):
    found = settings(server)
    assert (found["frequency"], found["bucket"], found["offcpu"]) == (49, 10, True)
    assert (found["retention"], found["max_size"]) == (30 * 86400, 2 << 30)
    assert found["labels"] == {"host": socket.gethostname()}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--frequncy", "9"], ["--frequncy", "did you mean '--frequency'"]),
        (["--freq=9"], ["unknown flag '--freq'"]),
        (["--frequency", "1000"], ["--frequency", "999"]),
        (["--frequency"], ["--frequency needs a value"]),
        (["--db", "--no-offcpu"], ["--db needs a value"]),
        (["--bucket", "7s"], ["--bucket", "divide a minute"]),
        (["--bucket", "500ms"], ["--bucket", "whole seconds"]),
        (["--retention", "30"], ["--retention", "'30'"]),
        (["--max-size", "500"], ["--max-size", "500M"]),
        (["--listen", "7451"], ["--listen", "HOST:PORT"]),
        (["--listen", "127.0.0.1:70000"], ["--listen", "65535"]),
        (["--label", "region"], ["--label", "KEY=VALUE"]),
        (["--label", "my-region=eu"], ["--label", "my-region"]),
        (["--exclude", "name=ssh"], ["--exclude", "comm"]),
        (["--exclude", "exe=(ssh"], ["--exclude", "(ssh"]),
        (["--service-rule", "exe=java"], ["SERVICE:FIELD=PATTERN"]),
        (["--tls-cert", "cert.pem"], ["--tls-key"]),
        (["--cors-origin", "https://a.example/path"], ["not an origin"]),
        (["--cors-origin", "*"], ["any web site"]),
        (["--user", "no-such-user-here"], ["no user 'no-such-user-here'"]),
        (["--config", "/no/such/file"], ["/no/such/file"]),
        (["start"], ["unexpected argument 'start'"]),
    ],
)
def test_a_bad_flag_is_named_and_nothing_is_made(db, flags, words):
    message = sole_message(run_smolderd("--db", db, *flags), 2)
    assert [word for word in words if word not in message] == [], message
    assert not db.exists()


def test_flags_win_over_the_file(start_daemon, config):
    config.write_text(
        "frequency = 97\nbucket = 5s\nno-offcpu = yes\npid = 11\npid = 12\n"
        "label = region=eu\nlabel = tier=web\nlabel = host=\n"
    )
    flags = ["--bucket=2s", "--no-offcpu=no", "--pid", 13, "--label", "tier=db"]
    found = settings(start_daemon("--no-collect", *flags, "--config", config))
    assert (found["frequency"], found["bucket"], found["offcpu"]) == (97, 2, True)
    assert found["scope"] == ["pid 13"]
    assert found["labels"] == {"region": "eu", "tier": "db"}


@pytest.mark.parametrize(
    "text",
    [
        "\ufefffrequency = 97\r\nlabel = team=a b\r\n",
        "frequency=97\rlabel=team=a b",
        "  frequency\t=\t97  \n\n    label = team=a b\n",
        "# note\n; note\nfrequency = 97 # prime\nlabel: team=a b ; note\n",
        "frequency = '97'\nlabel = \"team=a b\"\n",
        f"# {'long ' * 200}\nfrequency = 97\nlabel = team=a b\n",
    ],
    ids=["windows", "cr", "indented", "comments", "quoted", "long-line"],
)
def test_the_file_may_be_typed_in_many_ways(start_daemon, config, text):
    config.write_bytes(text.encode())
    found = settings(start_daemon("--no-collect", "--config", config))
    assert (found["frequency"], found["labels"]["team"]) == (97, "a b")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\n# note\nmax_size = 1G\n", ":3: unknown key 'max_size'; did you mean 'max-size'?"),
        (b"bucket = 1s\r\nfrequency = lots\r\n", ":2: bad frequency"),
        (b"bucket = 1s\nno-offcpu\nbad = 1\n", ":2: expected 'key = value'"),
        (b"FREQUENCY = 9\n", ":1: unknown key 'FREQUENCY'; did you mean 'frequency'?"),
        (b"db =\n", ":1: db needs a value"),
        (b"db = ~/my.db\n", ":1: 'db' starts with ~"),
        (b"[store]\nretention = 1d\n", ":2: 'retention' is under [store]"),
        (b"label = a=" + b"b" * 5000, ":1: the line is longer"),
        ("label = a=\u201cb\u201d\n".encode(), ":1: the line holds U+201C"),
        ("label = a=caf\xe9\n".encode("latin-1"), ":1: the line is not valid UTF-8"),
        ("bucket = 1s\n".encode("utf-16"), " holds NUL bytes, as a UTF-16 file does"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_mistake_in_the_file_is_named_with_its_line(db, config, content, words):
    config.write_bytes(content)
    assert f"{config}{words}" in sole_message(run_smolderd("--db", db, "--config", config), 2)


def test_the_manual_and_the_shipped_config_have_every_setting_and_its_default():
    help_text = re.sub(r"\n {10,}", "  ", run_smolderd("--help").stdout)
    flags = dict(re.findall(r"^  --([a-z-]+)(.*)", help_text, re.M))
    keys = flags.keys() - {"config", "check", "help", "version"}
    manual = (ROOT / "docs/man/smolderd.conf.5.scd").read_text()
    described = dict(re.findall(r"^\*([a-z-]+)\* = (.*)", manual, re.M))
    shipped = (ROOT / "systemd/smolderd.conf").read_text()
    shown = dict(re.findall(r"^#([a-z-]+) = (.*)", shipped, re.M))
    assert "frequency" in keys
    assert described.keys() == shown.keys() == keys
    for key in keys:
        if default := re.search(r"\((\S+)\)$", flags[key]):
            assert described[key].endswith(default[0])
            assert shown[key] == default[1]


def test_each_example_in_the_shipped_config_is_accepted(config, db):
    shipped = (ROOT / "systemd/smolderd.conf").read_text()
    config.write_text(re.sub(r"^#(?=[a-z])", "", shipped, flags=re.M))
    assert f"ok    config    {config}" in run_smolderd("--config", config, "--check").stdout


def test_a_taken_port(server, db):
    address = server.url.removeprefix("http://")
    message = sole_message(run_smolderd("--db", db, "--listen", address), 1)
    assert address in message and "already in use" in message and "--listen" in message
    assert not db.exists()


def test_a_second_daemon_on_one_store(server, scope):
    flags = ["--db", server.db, "--no-collect=no", "--cgroup", scope.path]
    assert str(server.db) in sole_message(run_smolderd(*flags), 1)
    assert server.get("/readyz").text == "ok\n"


def test_a_store_that_the_user_cannot_write(db):
    message = sole_message(run_smolderd("--db", db, "--user", "nobody"), 1)
    assert "'nobody' cannot write" in message and str(db.parent) in message


def test_a_store_whose_folder_cannot_be_made(tmp_path):
    message = sole_message(run_smolderd("--db", tmp_path / "a/b/smolder.db"), 1)
    assert f"make {tmp_path}/a/b" in message


def test_a_foreign_database_is_left_as_it_was(db):
    with sqlite3.connect(db) as connection:
        connection.execute("CREATE TABLE orders (id)")
    connection.close()
    before = db.read_bytes()
    assert str(db) in sole_message(run_smolderd("--db", db), 1)
    assert "FAIL  store" in run_smolderd("--db", db, "--check").stdout
    assert db.read_bytes() == before


def test_no_privilege(db, scope):
    flags = ["--db", db, "--no-collect=no", "--cgroup", scope.path]
    assert "CAP_BPF" in sole_message(run_smolderd(*flags, wrapper=NO_PRIVILEGE), 1)
    assert not db.exists()
    no_store_either = run_smolderd(*flags, "--db", "/proc/smolder/db", wrapper=NO_PRIVILEGE)
    assert "CAP_BPF" in sole_message(no_store_either, 1)
    checked = run_smolderd(*flags, "--check", wrapper=NO_PRIVILEGE)
    assert checked.returncode == 1
    assert re.search(r"^FAIL  sampling .*CAP_BPF", checked.stdout, re.M)


def test_a_kernel_without_bpf(db, scope):
    flags = ["--db", db, "--no-collect=no", "--cgroup", scope.path]
    wrapper = ["/usr/bin/python3", "-c", WITHOUT_BPF]
    assert "use Linux 6.1 or later" in sole_message(run_smolderd(*flags, wrapper=wrapper), 1)


def test_check_passes_and_changes_nothing(db, scope):
    checked = run_smolderd("--db", db, "--no-collect=no", "--cgroup", scope.path, "--check")
    assert checked.returncode == 0, checked.stdout
    assert re.findall(r"^ok +(\w+)", checked.stdout, re.M) == [
        *("config", "access", "port", "sampling", "store")
    ]
    assert list(db.parent.iterdir()) == []


def test_check_passes_beside_the_running_daemon(server):
    address = server.url.removeprefix("http://")
    checked = run_smolderd("--db", server.db, "--listen", address, "--check")
    assert checked.returncode == 0, checked.stdout
    assert "in use" in checked.stdout
