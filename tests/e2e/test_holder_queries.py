"""The step from waits for locks to their holders, in the API and the client."""

import pytest

from harness.programs import smolder

MS = 10**6


@pytest.fixture(scope="module")
def locked(new_daemon, tmp_path_factory):
    def held(service, waiter_service, waiter):
        return f'{{service="{service}",waiter_service="{waiter_service}",waiter="{waiter}"}}'

    files = [
        ("offcpu", "main;pay;flock 900", '{service="shop",thread="w",wait="lock"}'),
        ("offcpu", "main;save;fsync 300", '{service="shop",thread="w",wait="disk"}'),
        ("holder", "main;copy;flock 500\nmain;retry;copy;flock 300", held("backup", "shop", "pay")),
        ("holder", "main;refund;pthread_mutex_unlock 100", held("shop", "shop", "pay")),
        ("holder", "main;refund;flock 70", held("shop", "mail", "send")),
    ]
    with new_daemon(tmp_path_factory.mktemp("locked"), "--no-collect") as daemon:
        for kind, text, labels in files:
            daemon.post("import", f"{text}\n", kind=kind, unit="ms", labels=labels, time="now-2m")
        yield daemon


def holders_of(daemon, match):
    rows = daemon.get("holders", match=match).json()["holders"]
    return [(x["waiter"], x["service"], x["function"], x["total"] / MS) for x in rows]


def test_holders_are_those_of_the_service_that_waited(locked):
    expected = [("pay", "backup", "copy", 800), ("pay", "shop", "refund", 100)]
    assert holders_of(locked, '{service="shop"}') == expected
    assert holders_of(locked, '{service=~"s.*",thread="w",wait=~"lock|disk"}') == expected
    assert holders_of(locked, '{service="shop",wait="disk"}') == []
    assert holders_of(locked, '{service="backup"}') == []


def test_a_holders_selector_gives_its_stacks(locked):
    first = locked.get("holders", match='{service="shop"}').json()["holders"][0]
    assert locked.folded(kind="holder", match=first["match"], value="ns") == {
        ("main", "copy", "flock"): 500 * MS,
        ("main", "retry", "copy", "flock"): 300 * MS,
    }


def test_the_client_names_the_holder_under_a_table_of_lock_waits(locked):
    def output(*arguments):
        return smolder(*arguments, "--service", "shop", "--server", locked.url).stdout

    assert "backup: copy" in output("holders")
    assert "backup: copy" in output("top", "--kind", "wall").split("Who held the locks")[1]
    assert (
        "copy held the lock for 100.0%"
        in smolder("top", "--kind", "holder", "--service", "backup", "--server", locked.url).stdout
    )
    assert "held" not in output("top", "--kind", "wall", "--match", '{wait="disk"}')
