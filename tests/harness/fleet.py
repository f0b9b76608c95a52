"""Daemons that ship to one database of a ClickHouse, and daemons that read it."""

import contextlib
import itertools
import subprocess
import time
from pathlib import Path

from harness import clickhouse
from harness.daemon import Daemon
from harness.programs import BUILD, ROOT, wait_for, workload

# Enough work to be sampled in most buckets, at little cost.
TRICKLE = ["/usr/bin/python3", "-Sc", "import time\nwhile 1: sum(range(99999)); time.sleep(.05)"]

_numbers = itertools.count()


def shipping(daemon):
    return daemon.get("status").json()["shipping"]


def wait_for_records(daemon, count):
    goal = shipping(daemon)["records"] + count
    wait_for(lambda: shipping(daemon)["records"] >= goal, "more records to be shipped")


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
    """Stores (start, host, service, function, milliseconds) as if collected; see history.c."""
    library = BUILD / "release" / "libsmolder.a"
    libraries = ["-lsqlite3", "-lz", "-lxxhash", "-lm", f"-DBUILT={library.stat().st_mtime_ns}"]
    program = workload("history.c", f"-I{ROOT}/lib", str(library), *libraries)
    lines = "".join(" ".join(map(str, bucket)) + "\n" for bucket in sorted(buckets))
    Path(folder).mkdir(parents=True, exist_ok=True)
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
        self.past_day = time.strftime("%F", time.gmtime(time.time() - 2 * 86400))
        self.flags = ["--clickhouse-database", self.database]
        if len(servers) > 1:
            self.flags += ["--clickhouse-cluster", clickhouse.CLUSTER]
            self.flags += [f"--clickhouse-node={server.url}" for server in servers]

    def _start(self, folder, *flags, kind=Daemon, **options):
        scope = [] if "--cgroup" in flags else ["--no-collect"]
        daemon = kind(self.folder / folder, *scope, *self.flags, *flags, **options)
        return self.enter_context(daemon)

    def host(self, name, *flags, url=None, folder=None, **options):
        own = ["--ship-to", url or self.servers[0].url, "--label", f"host={name}"]
        return self._start(folder or name, *own, *flags, **options)

    def unshipped(self, name):
        return self._start(name, "--label", f"host={name}")

    def reader(self, *flags, url=None, **options):
        own = ["--fleet", url or self.servers[-1].url]
        return self._start(f"reader-{next(_numbers)}", *own, *flags, **options)

    def round_trip(self, *flags):
        urls = ["--ship-to", self.servers[0].url, "--fleet", self.servers[-1].url]
        return self._start(f"both-{next(_numbers)}", *urls, *flags, kind=RoundTrip)

    def count(self, table, condition="1"):
        return self.servers[0].number(
            f"SELECT count() FROM {self.database}.{table} WHERE {condition}"
        )

    def age(self, tables, columns=(), keep=False):
        """Moves or copies all rows to the partition of `past_day`, and sets `columns` to it."""
        for server in self.servers:
            for table in tables:
                name = f"{self.database}.{table}{'_local' * (len(self.servers) > 1)}"
                days = server.sql(f"SELECT DISTINCT expires FROM {name}")
                moved = ", ".join(
                    f"toDate('{self.past_day}')" if column in ("expires", *columns) else column
                    for column, *_ in server.sql(f"DESCRIBE {name}")
                )
                server.sql(f"INSERT INTO {name} SELECT {moved} FROM {name}")
                for (day,) in [] if keep else days:
                    server.sql(f"ALTER TABLE {name} DROP PARTITION '{day}'")
