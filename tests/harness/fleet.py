"""Daemons that ship to one database of a ClickHouse, and daemons that read it."""

import contextlib
import itertools
import subprocess
import time
from pathlib import Path

from harness import clickhouse
from harness.daemon import Daemon
from harness.programs import BUILD, ROOT, wait_for, workload

_numbers = itertools.count()


def shipping(daemon):
    return daemon.get("status").json()["shipping"]


def wait_until_shipped(daemon):
    """Waits for all that is stored by now. Later buckets may keep some backlog for ever."""
    began = time.time()

    def is_done():
        status = daemon.get("status").json()
        sent = status["shipping"]
        caught_up = not sent["behind"] or status["now"] - sent["lag"] > began
        return sent["last_success"] and caught_up and not sent["error"]

    try:
        wait_for(is_done, "the daemon to ship all that it has")
    except AssertionError as error:
        raise AssertionError(f"{error}: {shipping(daemon)}") from None


def write_history(folder, buckets):
    """Makes a daemon's store of (start, host, service, function, milliseconds), as if collected."""
    library = BUILD / "release" / "libsmolder.a"
    libraries = ["-lsqlite3", "-lz", "-lxxhash", "-lm", f"-DBUILT={library.stat().st_mtime_ns}"]
    program = workload("history.c", f"-I{ROOT}/lib", str(library), *libraries)
    lines = "".join(" ".join(map(str, bucket)) + "\n" for bucket in sorted(buckets))
    Path(folder).mkdir(parents=True)
    subprocess.run([program, Path(folder, "smolder.db")], input=lines, text=True, check=True)


class RoundTrip(Daemon):
    """Ships to a fleet and answers from it, so it can stand in for a daemon on its own store."""

    unshipped = True

    def exchange(self, method, target, headers, body):
        if target.startswith("/api/v1/import"):
            self.unshipped = True
        elif self.unshipped:
            self.unshipped = False
            wait_until_shipped(self)
        return super().exchange(method, target, headers, body)


class Fleet(contextlib.ExitStack):
    """A new database on `servers`, a cluster if there are several. It stops its daemons."""

    def __init__(self, servers, folder):
        super().__init__()
        self.servers = servers
        self.folder = Path(folder)
        self.database = f"fleet_{next(_numbers)}"
        self.flags = ["--clickhouse-database", self.database]
        if len(servers) > 1:
            self.flags += ["--clickhouse-cluster", clickhouse.CLUSTER]
            self.flags += [f"--clickhouse-node={server.url}" for server in servers]

    def _start(self, name, *flags, kind=Daemon):
        scope = [] if "--cgroup" in flags else ["--no-collect"]
        return self.enter_context(kind(self.folder / name, *scope, *self.flags, *flags))

    def host(self, name, *flags, url=None):
        url = url or self.servers[0].url
        return self._start(name, "--ship-to", url, "--label", f"host={name}", *flags)

    def reader(self, *flags, url=None):
        return self._start(
            f"reader-{next(_numbers)}", "--fleet", url or self.servers[-1].url, *flags
        )

    def round_trip(self, *flags):
        urls = ["--ship-to", self.servers[0].url, "--fleet", self.servers[-1].url]
        return self._start(f"both-{next(_numbers)}", *urls, *flags, kind=RoundTrip)

    def count(self, table, condition="1"):
        return self.servers[0].number(
            f"SELECT count() FROM {self.database}.{table} WHERE {condition}"
        )
