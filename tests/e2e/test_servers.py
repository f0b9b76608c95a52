"""What real servers are shown to wait for: nothing when idle, and under load their work."""

import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import folded, servers
from harness.daemon import Daemon
from harness.programs import wait_for
from harness.scope import Scope
from harness.stacks import TRUNCATED, user_stacks
from harness.waiting import PIPES, QUICK, by_root, within

NAMES = "sync", "gthread", "gevent", "nginx", "redis", "gateway", "postgres"
FUTURES = "callUpstream", "getFuture", "joinFuture", "awaitLatch"
REQUESTS = 5  # of 100 ms each
ROW_WAITERS = 3


@dataclass
class Run:
    daemon: Daemon
    servers: dict
    busy: dict  # a window
    quiet: dict
    waited: Counter  # nanoseconds, by the servers' own clocks

    def waits(self, name, window):
        match = self.servers[name].match
        return self.daemon.folded(kind="offcpu", match=match, group_by="wait", value="ns", **window)

    def causes_in(self, name, function):
        stacks = self.waits(name, self.busy)
        return by_root({x: ns for x, ns in stacks.items() if any(function in n for n in x)})


def make_requests(running, count):
    for _ in range(count):
        for name in "gthread", "gevent", "nginx":
            for path in "/price", "/retry":
                running[name].get(path)
        for name in FUTURES:
            running["gateway"].get(f"/{name}")
    running["gevent"].get("/total")
    port = str(running["redis"].port)
    subprocess.run(["redis-cli", "-p", port, "-r", "100", "incr", "n"], check=True, **PIPES)


def contend_for_a_row(postgres, meanwhile):
    """Returns the nanoseconds that the updates took, as the server timed them."""
    took = "select extract(epoch from clock_timestamp() - statement_timestamp())"
    update = f"with done as (update stock set count = count - 1 returning 1) {took} from done"
    holder = subprocess.Popen(servers.psql(postgres), text=True, **PIPES)
    print("begin; update stock set count = 0; select pg_sleep(0.5);", file=holder.stdin, flush=True)
    holder.stdout.readline()
    waiters = [
        subprocess.Popen(servers.psql(postgres, update), **PIPES) for _ in range(ROW_WAITERS)
    ]
    meanwhile()
    holder.communicate("commit;")
    return sum(float(waiter.communicate()[0]) for waiter in waiters) * 1e9


def last_bucket_end(daemon):
    daemon.settle()
    return daemon.get("status").json()["last_bucket_end"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("servers")
    with (
        tempfile.TemporaryDirectory() as database,
        Scope() as scope,
        Daemon(folder, "--cgroup", scope.path, *QUICK) as daemon,
    ):
        running = {name: servers.gunicorn(scope, name) for name in NAMES[:3]}
        running["nginx"] = servers.nginx(scope, folder, running["sync"].url(""))
        running["redis"] = servers.redis(scope)
        running["gateway"] = servers.gateway(scope, running["sync"].url("/retry"))
        running["postgres"] = postgres = servers.postgres(scope, Path(database))
        for server in running.values():
            server.wait_until_listening()
        create = servers.psql(postgres, "create table stock as select 9 as count")
        wait_for(lambda: subprocess.run(create, check=False).returncode == 0, "a table")
        make_requests(running, 1)
        for _ in FUTURES:
            running["gateway"].process.stdout.readline()
        daemon.settle()
        wait_for(lambda: not daemon.get("status").json()["symbols"]["pending"], "names")

        began, waited = last_bucket_end(daemon), Counter()
        waited["row"] = contend_for_a_row(postgres, lambda: make_requests(running, REQUESTS))
        for _ in FUTURES * REQUESTS:
            name, nanoseconds = running["gateway"].process.stdout.readline().split()
            waited[name] += int(nanoseconds)
        calmed = last_bucket_end(daemon)
        time.sleep(1.5)
        quiet = {"from_": calmed, "to": last_bucket_end(daemon)}
        yield Run(daemon, running, {"from_": began, "to": calmed}, quiet, waited)


@pytest.mark.parametrize("name", NAMES)
def test_an_idle_server_waits_for_nothing_but_work(run, name):
    stacks = run.waits(name, run.quiet)
    shown = {x: ns for x, ns in stacks.items() if x[0] not in ("idle", "runqueue")}
    assert by_root(stacks)["idle"] > 1e9
    assert folded.total(shown) < 0.2e9, shown


@pytest.mark.parametrize("name", ["nginx", "redis", "gevent"])
def test_an_event_loop_is_idle_between_its_events(run, name):
    causes = by_root(run.waits(name, run.busy))
    assert causes["idle"] > 0.95 * (causes.total() - causes["runqueue"]) > 0


@pytest.mark.parametrize("name", FUTURES)
def test_a_java_handler_that_waits_for_another_thread_is_shown(run, name):
    causes = run.causes_in("gateway", f"Gateway.{name}")
    assert not causes["idle"]
    assert causes["result"] > 0.9 * REQUESTS * 0.1e9
    assert causes["result"] < 1.05 * run.waited[name]


def test_a_consumer_in_a_pool_and_a_parked_main_thread_are_idle(run):
    for function in "Gateway.consume", "Gateway.main":
        assert set(run.causes_in("gateway", function)) == {"idle"}


@pytest.mark.parametrize("name", ["sync", "gthread"])
def test_a_python_handlers_future_and_sleep_are_shown(run, name):
    for function, cause in ("quote_price", "result"), ("back_off", "sleep"):
        causes = run.causes_in(name, function)
        assert causes[cause] > 0.9 * REQUESTS * 0.1e9
        assert not causes["idle"]


def test_a_greenlets_stack_is_whole_and_starts_with_it(run):
    stacks = user_stacks(run.daemon, match=run.servers["gevent"].match, kind="wall", **run.busy)
    adding = {stack for stack in stacks if "add_up (checkout.py)_[j]" in stack}
    assert {stack[0] for stack in adding} == {"[greenlet]"}
    assert all("AsyncWorker.handle (base_async.py)_[j]" in stack for stack in adding)
    assert folded.under(stacks, TRUNCATED) < 0.05 * stacks.total()


def test_a_row_lock_is_a_lock_and_a_query_that_sleeps_a_sleep(run):
    assert run.causes_in("postgres", "ProcSleep")["lock"] == within(0.05, run.waited["row"])
    assert run.causes_in("postgres", "pg_sleep")["sleep"] == within(0.05, 0.5e9)


def test_a_row_locks_holder_is_the_transaction_that_ends(run):
    match = run.servers["postgres"].match
    stacks = run.daemon.folded(kind="holder", match=match, group_by="pid", value="ns", **run.busy)
    committing = {x: ns for x, ns in stacks.items() if "CommitTransactionCommand" in x}
    assert stacks.total() == within(0.05, run.waited["row"])
    assert max(by_root(committing).values()) > 0.9 * stacks.total()
