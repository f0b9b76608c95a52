"""Which wait the answer is about, from imported stacks whose weights are given here."""

import time

import pytest

from harness import folded
from harness.programs import smolder


def load(server, kind, stack, seconds, **labels):
    selector = ",".join(f'{name}="{value}"' for name, value in labels.items())
    server.post("import", f"main;{stack} {seconds * 1000}\n", kind=kind, unit="ms", labels=selector)


def answer(server, **params):
    return server.get("waiting", **params).json()["answer"]


def test_nothing_but_idle_time_has_no_answer(server):
    load(server, "offcpu", "park", 90, service="api", wait="idle")
    assert answer(server) is None


@pytest.mark.parametrize(
    ("kind", "wait", "seconds", "expected"),
    [
        ("offcpu", "network", 25, "remote"),
        ("offcpu", "runqueue", 15, "remote"),
        ("offcpu", "sleep", 60, "remote"),
        ("offcpu", "disk", 25, "offcpu"),
        ("await", "lock", 25, "await"),
    ],
)
def test_ten_seconds_for_a_peer_against_another_wait(server, kind, wait, seconds, expected):
    load(server, "remote", "query", 10, service="api", wait="network", peer="db:1")
    load(server, kind, "other", seconds, service="api", wait=wait)
    assert answer(server)["kind"] == expected


def test_a_call_is_followed_into_the_service_that_answers_it(server):
    load(server, "remote", "get", 11, service="edge", peer="api:1", peer_service="api")
    load(server, "remote", "query", 10, service="api", peer="db:1")
    assert (answer(server)["service"], answer(server)["function"]) == ("api", "query")
    assert answer(server, match='{service="edge"}')["peer"] == "api:1"


def test_a_lock_has_its_holder_and_more_cpu_time_is_mentioned(server):
    load(server, "offcpu", "debit", 5, service="api", wait="lock")
    load(server, "holder", "audit", 5, service="api", waiter_service="api", waiter="debit")
    load(server, "cpu", "render", 20, service="api")
    assert answer(server)["summary"] == (
        "`api` waits 5.00 s in all for a lock, in `debit`, while `audit` holds it. "
        "It spends longer on the CPU: 20.0 s, against 5.00 s."
    )


def test_the_requests_are_those_of_the_service_that_the_answer_names(server):
    load(server, "offcpu", "debit", 5, service="api", wait="lock")
    for service, count in ("api", 314), ("other", 3000):
        server.post("import", f"serve {count}\n", kind="requests", labels=f'service="{service}"')
    reply = server.get("waiting").json()
    assert (reply["answer"]["requests"], reply["requests"]) == (314, 3314)
    assert "It served 314 requests." in smolder("waiting", "--server", server.url).stdout


def test_its_stacks_are_the_callers_where_a_library_sends_from_its_own_loop(server):
    sender = "net/http.(*persistConn).writeLoop;syscall.Syscall6 10000\n"
    server.post("import", sender, kind="remote", unit="ms", labels='service="api",peer="db:1"')
    assert answer(server)["summary"].endswith("so who asked is not known.")
    load(server, "await", "main.reserveStock;runtime.selectgo", 10, service="api", wait="network")
    found = answer(server)
    assert (found["peer"], found["function"]) == ("db:1", "main.reserveStock")
    assert folded.under(server.folded(**found["stacks"]), "main.reserveStock")
    command = """smolder top --kind await --match '{service="api",wait="network"}'"""
    assert command in smolder("waiting", "--server", server.url).stdout


def test_a_pipe_that_a_librarys_thread_reads_is_its_callers_wait(server):
    reader = "java.lang.Thread.run_[j];java.io.FileInputStream.read_[j] 10000\n"
    server.post("import", reader, kind="offcpu", unit="ms", labels='service="api",wait="pipe"')
    load(server, "offcpu", "com.shop.Images.resize_[j]", 9, service="api", wait="child")
    found = answer(server)
    assert (found["wait"], found["function"]) == ("pipe", "com.shop.Images.resize")


def test_a_timer_is_the_answer_only_where_it_holds_up_a_request(server):
    load(server, "await", "refresh (aio.py);sleep (tasks.py)", 36, service="api", wait="sleep")
    assert answer(server) is None
    blocking = "Handle._run (events.py);legacy_lookup (aio.py)"
    load(server, "offcpu", blocking, 2, service="api", wait="sleep")
    load(server, "offcpu", "tick (aio.py)", 36, service="api", wait="sleep")
    load(server, "offcpu", "parse (aio.py)", 1, service="api", wait="runqueue")
    assert answer(server)["summary"] == (
        "`api` waits 2.00 s in all for a timer, in `legacy_lookup (aio.py)`."
    )
    handler = "net/http.HandlerFunc.ServeHTTP;main.backOff;time.Sleep"
    load(server, "await", handler, 3, service="api", wait="sleep")
    assert answer(server)["function"] == "main.backOff"


def park(server, service, stack, counts, waits):
    """So many tasks in each of a run of 10 s buckets, with these causes in turn."""
    start = int(time.time()) // 10 * 10 - 300
    for i, count in enumerate(counts):
        labels = f'service="{service}",wait="{waits[min(i, len(waits) - 1)]}"'
        span = {"time": start + 10 * i, "duration": "10s"}
        body = f"{stack};runtime.gopark {count * 10}\n"
        server.post("import", body, kind="await", unit="s", labels=labels, **span)
    return answer(server, match=f'{{service="{service}"}}')


def test_a_leak_is_named_with_its_number_even_while_it_looks_idle(server):
    send, receive = "main.fetch;runtime.chansend1", "main.listen;runtime.chanrecv2"
    rising = 5, 100, 200, 300
    assert park(server, "a", send, rising, ["lock"])["summary"] == (
        "`a` has a growing number of tasks that wait to send on a channel, in `main.fetch`: "
        "from 5 to 300 in 30.0 s. They leak, or come faster than they are served."
    )
    for service, waits in ("b", ["idle"]), ("c", ["idle", "idle", "idle", "result"]):
        found = park(server, service, receive, rising, waits)
        assert "to receive from a channel, in `main.listen`: from 5 to 300" in found["summary"]
        assert server.folded(**found["stacks"], value="ns").total() == sum(rising) * 10e9
    assert park(server, "d", send, (5, 100, 300, 300, 300, 300), ["lock"])["summary"].endswith(
        "to send on a channel, in `main.fetch`. When last seen, 300 tasks were parked there."
    )


def test_a_pool_a_burst_and_more_clients_are_no_leak(server):
    worker, reader = "main.work;runtime.chanrecv2", "main.serve;net.(*netFD).Read"
    assert park(server, "pool", worker, (5, 60, 62, 63, 64), ["idle"]) is None
    assert park(server, "burst", worker, (5, 100, 200, 300, 20), ["idle"]) is None
    assert park(server, "clients", reader, (5, 100, 200, 300), ["idle"]) is None
