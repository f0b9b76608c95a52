"""What the first screen picks out, from imported stacks whose weights are given here."""

import shlex

import pytest

from harness.programs import smolder


def load(server, service, kind, stack, amount, **labels):
    selector = ",".join(f'{k}="{v}"' for k, v in (labels | {"service": service}).items())
    unit = "count" if kind == "requests" else "ms"
    server.post("import", f"main;{stack} {amount}\n", kind=kind, unit=unit, labels=selector)


def concerns(server, **params):
    return [
        (x["topic"], x["service"]) for x in server.get("attention", **params).json()["concerns"]
    ]


@pytest.mark.parametrize(
    ("requests", "cpu_ms", "is_told"),
    [(100, 1000, True), (10_000, 1000, False), (100, 60_000, False), (0, 1000, False)],
    ids=["slow", "quick for each request", "mostly computing", "no server"],
)
def test_thirty_seconds_on_a_peer_matter_where_they_hold_up_requests(
    server, requests, cpu_ms, is_told
):
    load(server, "api", "remote", "ask", 30_000, peer="127.0.0.1:5432")
    load(server, "api", "cpu", "render", cpu_ms)
    if requests:
        load(server, "api", "requests", "all", requests)
    assert concerns(server) == [("waiting", "api")] * is_told


def test_the_worst_comes_first_and_a_selector_narrows_the_list(server):
    for service, waited in ("cart", 10_000), ("stock", 40_000), ("quiet", 0):
        load(server, service, "requests", "all", 100)
        load(server, service, "offcpu", "debit", waited + 1, wait="lock")
        load(server, service, "offcpu", "park", 90_000, wait="idle")
    assert concerns(server) == [("waiting", "stock"), ("waiting", "cart")]
    assert concerns(server, match='{service="cart"}') == [("waiting", "cart")]
    assert concerns(server, from_="3h", to="2h") == []


def test_a_shortage_of_cpus_is_told_once(server):
    for service, waited in ("cart", 10_000), ("stock", 40_000):
        load(server, service, "requests", "all", 100)
        load(server, service, "offcpu", "serve", waited, wait="runqueue")
    assert concerns(server) == [("waiting", "stock")]
    assert concerns(server, match='{service="cart"}') == [("waiting", "cart")]


def test_the_daemons_own_waits_are_told_only_if_it_is_selected(server):
    load(server, "smolderd", "requests", "all", 1)
    load(server, "smolderd", "offcpu", "receive", 60_000, wait="network")
    assert concerns(server) == []
    assert concerns(server, match='{service="smolderd"}') == [("waiting", "smolderd")]


def test_the_client_prints_a_command_that_shows_the_same(server):
    assert "Nothing was collected" in smolder("attention", "--server", server.url).stdout
    load(server, "it's mine", "requests", "all", 10)
    load(server, "it's mine", "offcpu", "debit", 5000, wait="lock")
    *_, summary, command = smolder("attention", "--server", server.url).stdout.splitlines()
    assert summary == "`it's mine` waits 5.00 s in all for a lock, in `debit`."
    assert summary in smolder(*shlex.split(command)[1:], "--server", server.url).stdout
