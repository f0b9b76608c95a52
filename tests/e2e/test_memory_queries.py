"""What is said of memory across deploys and restarts, from imports whose sizes are known."""

import json
import shlex
import time

import pytest

from harness.programs import smolder, wait_for

MIB = 1 << 20
START = (int(time.time()) // 3600 - 2) * 3600
WINDOW = {"from_": START, "to": START + 1200}
STEP = 60


@pytest.fixture(scope="module")
def memory_server(new_daemon, tmp_path_factory):
    with new_daemon(tmp_path_factory.mktemp("memory"), "--no-collect") as daemon:
        yield daemon


def put(daemon, kind, minute, text, offset=0, **labels):
    selector = "{" + ",".join(f'{name}="{value}"' for name, value in labels.items()) + "}"
    unit = {} if kind == "cpu" else {"unit": "bytes"}
    at = START + minute * STEP + offset
    daemon.post("import", text, kind=kind, time=at, duration="1m", labels=selector, **unit)


def total(daemon, service, route="top", **params):
    return daemon.get(route, match=f'{{service="{service}"}}', **WINDOW, **params).json()["total"]


@pytest.mark.parametrize("kind", ["rss", "inuse_space"])
def test_a_release_is_not_added_to_the_one_that_it_replaced(memory_server, kind):
    service = f"deployed_{kind}"
    for minute in range(10):
        release, size = ("1", 100 * MIB) if minute < 3 else ("2", 200 * MIB)
        put(memory_server, kind, minute, f"main;keep {size}\n", service=service, release=release)
    mean = pytest.approx(170 * MIB, rel=0.01)
    for route in ("top", "profile", "series", "labels/release/values"):
        assert total(memory_server, service, route, kind=kind) == mean
    match = f'{{service="{service}"}}'
    (series,) = memory_server.get("series", kind=kind, match=match, step="5m", **WINDOW).json()[
        "series"
    ]
    assert series["values"] == [pytest.approx(140 * MIB, rel=0.03), 200 * MIB, None, None]
    first = memory_server.get("top", kind=kind, match=match[:-1] + ',release="1"}', **WINDOW)
    assert first.json()["total"] == 100 * MIB


def test_pods_that_report_at_different_moments_add_up(memory_server):
    for minute in range(4):
        for pod, offset in ("a", 0), ("b", 25):
            put(
                memory_server,
                "inuse_space",
                minute,
                f"keep {MIB}\n",
                offset,
                service="pods",
                pod=pod,
            )
    assert total(memory_server, "pods", kind="inuse_space") == 2 * MIB


def verdict(daemon, service, before, after, hosts=("a",)):
    """`before` and `after` give each host's MiB in each of a release's ten minutes."""
    for minute in range(20):
        release, size = ("1", before(minute)) if minute < 10 else ("2", after(minute - 10))
        labels = {"service": service, "release": release}
        put(daemon, "cpu", minute, "main;work 500\nmain;log 500\n", **labels)
        for host in hosts[: 1 if minute < 10 else None]:
            put(daemon, "rss", minute, f"[anonymous] {size * MIB}\n", host=host, **labels)
    return daemon.get("diff", service=service, warmup="0", **WINDOW).json()


def test_a_release_that_holds_more_says_so(memory_server):
    reply = verdict(memory_server, "larger", lambda _: 100, lambda _: 150)
    assert [reply["memory"][key] for key in ("verdict", "base", "target")] == [
        "more",
        100 * MIB,
        150 * MIB,
    ]
    assert reply["summary"].endswith("It holds 50% more memory: 150 MiB, against 100 MiB.")

    def told():
        return [(one["topic"], one["summary"]) for one in concerns(memory_server, "larger")]

    ((topic, summary),) = wait_for(told, "a verdict")
    assert topic == "regression" and "It holds 50% more memory" in summary


def test_more_replicas_and_warming_up_are_no_regression(memory_server):
    reply = verdict(memory_server, "wider", lambda _: 100, lambda t: min(40 + 20 * t, 100), "ab")
    assert (reply["memory"]["verdict"], reply["memory"]["summary"]) == ("same", None)


def test_a_release_that_leaks_says_where(memory_server):
    for minute in range(10, 20):
        heap = f"main;serve;remember {10 * (minute - 9) * MIB}\nmain;load {200 * MIB}\n"
        put(memory_server, "inuse_space", minute, heap, service="leaky")
    reply = verdict(memory_server, "leaky", lambda _: 300, lambda t: 250 + 10 * t)
    memory = reply["memory"]
    assert (memory["verdict"], memory["heap"]["function"]) == ("growing", "remember")
    assert memory["rate"] == pytest.approx(10 * MIB / 60, abs=1)
    flags = "--server", memory_server.url, "--from", START, "--to", START + 1200
    shown = smolder("memory", *flags, "--service", "leaky").stdout
    assert "leaky keeps growing, by 10.0 MiB a minute" in shown and "allocated in remember" in shown


def remembering(program, weight, unit):
    """As speedscope has it, since folded text has no files."""
    frames = [{"name": name, "file": f"/srv/{program}_{name}.go"} for name in ("serve", "remember")]
    profile = {"type": "sampled", "unit": unit, "samples": [[0, 1]], "weights": [weight]}
    return json.dumps({"shared": {"frames": frames}, "profiles": [profile]})


def rise(daemon, service, minutes, thread):
    for minute in range(minutes):
        for offset in 0, 30:
            size = (100 + 10 * minute + offset // 6) * MIB
            when = {"time": START + minute * STEP + offset, "duration": "30s"}
            labels = f'{{service="{service}"}}'
            daemon.post(
                "import", f"[anonymous] {size}\n", kind="rss", unit="bytes", labels=labels, **when
            )
        stack = remembering(service, 1, "seconds")
        put(daemon, "cpu", minute, stack, service=service, thread=thread)


def memory_of(daemon, service):
    return daemon.get("memory", match=f'{{service="{service}"}}', **WINDOW).json()["all"]


@pytest.mark.parametrize(
    ("thread", "minutes", "warms_up"),
    [("VM Thread", 6, True), ("VM Thread", 14, False), ("worker", 6, False)],
)
def test_a_young_jvm_may_only_be_warming_up(memory_server, thread, minutes, warms_up):
    service = f"{thread[0]}{minutes}"
    rise(memory_server, service, minutes, thread)
    memory = memory_of(memory_server, service)
    assert (memory["warming_up"], memory["growth"] is None) == (warms_up, warms_up)


def test_heap_profiles_under_another_name_are_found_by_their_code(server):
    rise(server, "orders", 10, "main")
    rise(server, "mail", 10, "main")
    for minute in range(10):
        for name, code in ("orders.app", "orders"), ("billing.app", "billing"):
            heap = remembering(code, (minute + 1) * 10 * MIB, "bytes")
            put(server, "inuse_space", minute, heap, service=name)
    heap = memory_of(server, "orders")["growth"]["heap"]
    assert (heap["service"], heap["function"]) == ("orders.app", "remember")
    unmatched = memory_of(server, "mail")["growth"]
    assert unmatched["heap"] is None
    assert "No heap profiles come as mail" in unmatched["advice"]
    assert "billing.app" in unmatched["advice"]


def concerns(daemon, service):
    reply = daemon.get("attention", match=f'{{service=~"{service}"}}', **WINDOW)
    return reply.json()["concerns"]


@pytest.mark.parametrize(
    ("service", "seconds", "limit", "is_told"),
    [("lasting", 60, "", True), ("starting", 10, "", False), ("cramped", 10, 200 * MIB, True)],
)
def test_growth_needs_attention_if_it_lasts_or_nears_a_limit(
    memory_server, service, seconds, limit, is_told
):
    for step in range(10):
        memory_server.post(
            "import",
            f"[anonymous] {(100 + 3 * step) * MIB}\n",
            kind="rss",
            unit="bytes",
            time=WINDOW["to"] - (10 - step) * seconds,
            duration=f"{seconds}s",
            labels=f'{{service="{service}",memory_limit="{limit}"}}',
        )
    assert memory_server.get("memory", match=f'{{service="{service}"}}', **WINDOW).json()["all"][
        "growth"
    ]
    found = concerns(memory_server, service)
    assert [(one["topic"], one["service"]) for one in found] == [("memory", service)] * is_told
    if is_told:
        flags = "--server", memory_server.url
        window = "--from", WINDOW["from_"], "--to", WINDOW["to"]
        shown = smolder("attention", *flags, *window, "--service", service).stdout
        assert f"The memory of `{service}` keeps growing" in shown
        command = shlex.split(shown.splitlines()[-1])
        assert f"{service} keeps growing" in smolder(*command[1:], *flags).stdout
