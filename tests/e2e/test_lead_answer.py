"""Which wait the answer is about, from imported stacks whose weights are given here."""

import pytest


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
