"""Debian's ClickHouse, run from build/ on loopback: one server, or a cluster of several shards."""

import contextlib
import fcntl
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.daemon import Client
from harness.debian import Suite
from harness.programs import BUILD, wait_for

# With this library, one chDB stands in for any cluster.
LIBCHDB = os.environ.get("SMOLDER_LIBCHDB")

# Its libraries too, but for the C library, which must be the loader's own.
SERVER_PART = re.compile(r"clickhouse-|zlib|lib(?!c6)")

CLUSTER = "profiles"
# Of the accounts `shipper` and `reader`, which may only read. `default` has none.
PASSWORD = "p@ss:w0rd/of the fleet"

CONFIG = """<yandex>
<logger><level>warning</level><console>1</console></logger>
<listen_host>127.0.0.1</listen_host>
<http_port>{http}</http_port><tcp_port>{tcp}</tcp_port>{extra}
<path>{folder}/data/</path><tmp_path>{folder}/tmp/</tmp_path>
<users_config>users.xml</users_config>
<timezone>Asia/Kolkata</timezone>
<mark_cache_size>268435456</mark_cache_size>
<remote_servers><{cluster}>{shards}</{cluster}></remote_servers>
</yandex>"""
SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"
ACCOUNT = """<{0}><password>{1}</password><networks><ip>127.0.0.1</ip></networks>
<profile>{2}</profile><quota>default</quota></{0}>"""
USERS = f"""<yandex>
<profiles><default>
<max_compress_block_size>65536</max_compress_block_size>
<background_pool_size>2</background_pool_size>
<background_schedule_pool_size>2</background_schedule_pool_size>
<connect_timeout_with_failover_ms>10000</connect_timeout_with_failover_ms>
</default><limited><readonly>2</readonly></limited></profiles>
<users>{ACCOUNT.format("default", "", "default")}
{ACCOUNT.format("shipper", PASSWORD, "default")}
{ACCOUNT.format("reader", PASSWORD, "limited")}</users>
<quotas><default/></quotas>
</yandex>"""


def unpacked():
    """The folder that holds the server and its libraries, from Debian 12: the next has none.

    They are downloaded once and never installed, so no service is enabled.
    """
    folder = BUILD / "clickhouse" / "root"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with (
                Suite("bookworm") as suite,
                tempfile.TemporaryDirectory(dir=folder.parent) as scratch,
            ):
                parts = filter(SERVER_PART.match, suite.needed_by("clickhouse-server"))
                suite.unpack(list(parts), Path(scratch, "root"))
                Path(scratch, "root").rename(folder)
    return folder


def reserve_port(stack):
    """A port that nothing else is given while `stack` lives, yet on which a server can listen."""
    holder = stack.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


class Server(Client):
    def __init__(self, folder, http, tcp, cluster_ports, extra):
        self.folder = Path(folder)
        self.url = f"http://127.0.0.1:{http}"
        self.process = None
        self.folder.mkdir(parents=True)
        shards = "".join(map(SHARD.format, cluster_ports))
        (self.folder / "users.xml").write_text(USERS)
        (self.folder / "config.xml").write_text(
            CONFIG.format(
                http=http, tcp=tcp, folder=folder, cluster=CLUSTER, shards=shards, extra=extra
            )
        )

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self._command(), cwd=self.folder, stdout=log, stderr=log
            )
        wait_for(self._answers, "ClickHouse to start", timeout=120)

    def _command(self):
        if LIBCHDB:
            script = Path(__file__).with_name("chdb_server.py")
            return [sys.executable, script, LIBCHDB, self.url.rpartition(":")[2]]
        root = unpacked()
        libraries = ":".join({str(library.parent) for library in root.rglob("*.so*")})
        server = root / "usr/sbin/clickhouse-server"
        return ["env", f"LD_LIBRARY_PATH={libraries}", server, "--config-file=config.xml"]

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with contextlib.suppress(OSError):
            return self.request("/ping").status == 200

    def kill(self):
        if self.process:
            self.process.send_signal(signal.SIGKILL)
            self.process.wait()

    def sql(self, statement):
        """The rows of the answer, each a list of texts."""
        return [line.split("\t") for line in self.post("/", statement).text.splitlines()]

    def number(self, statement):
        return int(self.sql(statement)[0][0])


@contextlib.contextmanager
def running(folder, count=1, extra=""):
    """Gives `count` servers, which are the shards of CLUSTER. `extra` goes into each config."""
    with contextlib.ExitStack() as stack:
        ports = [reserve_port(stack) for _ in range(1 if LIBCHDB else count)]
        servers = [
            Server(Path(folder, f"shard-{i}"), reserve_port(stack), port, ports, extra)
            for i, port in enumerate(ports)
        ]
        for server in servers:
            stack.callback(server.kill)
            server.start()
        yield servers


if __name__ == "__main__":
    # For the browser's tests: prints one server's URL, and runs it until its input ends.
    with tempfile.TemporaryDirectory() as home, running(home) as (only,):
        print(only.url, flush=True)
        sys.stdin.read()
