"""An export that is imported has the same kind, total and hot functions, or is refused whole."""

import itertools
import random
import re
import time

import pytest

START = int(time.time()) // 3600 * 3600 - 7200
WINDOW = {"from_": START, "to": START + 600}
SOURCE = '{service="source"}'
FORMATS = ["pprof", "speedscope", "cpuprofile", "json", "html", "folded", "svg", "grafana"]
OPTIONS = [{}, {"invert": 1}, {"fold_recursion": 1}, {"group_by": "service"}]
UNITS = {"cpu": "us", "offcpu": "us", "wall": "us", "inuse_space": "bytes", "cycles": "count"}
LIGHT = '{service="light"}'
SMALL = {"cpu": "samples", "goroutine": "count", "remote": "us", "alloc_space": "bytes"}
numbers = itertools.count()


def stacks(seed, weight):
    chance = random.Random(seed)
    for i in range(30):
        calls = chance.choices(["serve", "parse", "walk", "load"], k=chance.randint(1, 4))
        yield f"_start;main;{';'.join(calls)};leaf{i % 9} {weight(chance)}\n"


@pytest.fixture(scope="module")
def server(new_daemon, tmp_path_factory):
    with new_daemon(tmp_path_factory.mktemp("trips"), "--no-collect") as daemon:

        def put(kind, weight, **params):
            text = "".join(stacks(kind, weight))
            daemon.post("import", text, time=START, labels=SOURCE, kind=kind, **params)

        put("cpu", lambda chance: chance.randint(1, 40), frequency=49)
        for kind in ("offcpu", "inuse_space", "cycles"):
            put(kind, lambda chance: chance.randint(100, 9_000_000), unit=UNITS[kind])
        for kind, unit in SMALL.items():
            text = "".join(stacks(kind, lambda chance: chance.randint(1, 40)))
            daemon.post("import", text, time=START, labels=LIGHT, kind=kind, unit=unit)
        yield daemon


def summary(server, kind, match):
    top = server.get("top", kind=kind, match=match, **WINDOW).json()
    selves = {row["name"]: row["self"] for row in top["functions"] if row["self"]}
    return pytest.approx(selves | {"total": top["total"]}, rel=1e-4)


def send(server, body, **params):
    labels = f'{{service="copy{next(numbers)}"}}'
    return labels, server.request("import", body, time=START, labels=labels, **params)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("kind", UNITS)
@pytest.mark.parametrize("format_", FORMATS)
def test_an_export_comes_back_as_it_went(server, format_, kind, options):
    body = server.get("profile", format=format_, kind=kind, match=SOURCE, **WINDOW | options).body
    labels, reply = send(server, body)
    if format_ in ("folded", "svg", "grafana"):
        assert reply.status == 422
        assert server.get("kinds", match=labels, **WINDOW).json()["kinds"] == []
        if format_ != "folded":
            return
        assert ("'inverted'" if "invert" in options else "'unit'") in reply.json()["hint"]
        if "invert" in options:
            options = {"inverted": "yes"}
        labels, reply = send(
            server, body, kind=kind, unit=UNITS[kind], inverted=options.get("inverted", "no")
        )
    assert reply.json()["kind"] == kind
    assert summary(server, kind, labels).expected == summary(server, kind, SOURCE)


@pytest.mark.parametrize("options", [{}, {"value": "samples"}, {"invert": 1}], ids=str)
@pytest.mark.parametrize(
    ("source", "kind"), [*((SOURCE, kind) for kind in UNITS), *((LIGHT, kind) for kind in SMALL)]
)
def test_folded_text_with_small_numbers_is_not_taken_for_cpu_samples(server, source, kind, options):
    body = server.get("profile", format="folded", kind=kind, match=source, **WINDOW | options).body
    assert all(re.fullmatch(r"\S+ \d+", line) for line in body.decode().splitlines())
    labels, reply = send(server, body)
    if (source, kind, options) == (LIGHT, "cpu", {"value": "samples"}):
        assert summary(server, kind, labels).expected == summary(server, kind, source)
    else:
        assert reply.status == 422
        assert server.get("kinds", match=labels, **WINDOW).json()["kinds"] == []


def test_small_exports_come_back_once_the_user_says_what_they_hold(server):
    for source, kind, asked, given in (
        (SOURCE, "cpu", {"value": "samples"}, {"frequency": 49}),
        (LIGHT, "goroutine", {}, {"kind": "goroutine"}),
        (LIGHT, "remote", {}, {"kind": "remote", "unit": "us"}),
    ):
        body = server.get(
            "profile", format="folded", kind=kind, match=source, **WINDOW | asked
        ).body
        labels, _ = send(server, body, **given)
        assert summary(server, kind, labels).expected == summary(server, kind, source)


def test_a_diff_in_folded_text_is_refused(server):
    assert "as in a diff" in send(server, "main;a 3 4\nmain;b 5 2\n")[1].json()["error"]


@pytest.mark.parametrize("format_", ["pprof", "cpuprofile", "json", "html"])
def test_an_export_keeps_its_sample_counts(server, format_):
    _, reply = send(server, server.get("profile", format=format_, match=SOURCE, **WINDOW).body)
    assert reply.json()["samples"] == server.get("top", match=SOURCE, **WINDOW).json()["samples"]


@pytest.mark.parametrize("kind", ["wall", "offcpu"])
def test_pprof_keeps_why_threads_waited_and_so_the_hot_spot(server, kind):
    for wait, text in ("idle", "main;take 90000000\n"), ("lock", "main;debit 5000000\n"):
        labels = f'{{service="waits",wait="{wait}"}}'
        server.post("import", text, time=START, labels=labels, kind="offcpu", unit="us")
    source = {"kind": kind, "match": '{service="waits"}', **WINDOW}
    labels, _ = send(server, server.get("profile", format="pprof", **source).body)
    for match in source["match"], labels:
        spot = server.get("top", idle="hide", **source | {"match": match}).json()["hot_spot"]
        assert spot["summary"] == "debit has 100.0% of the total, mostly waiting for a lock."


def test_wall_time_that_is_not_split_is_not_called_cpu_time(server):
    labels, _ = send(
        server, server.get("profile", format="pprof", kind="wall", match=SOURCE, **WINDOW).body
    )
    assert [
        kind["name"] for kind in server.get("kinds", match=labels, **WINDOW).json()["kinds"]
    ] == ["wall"]


def test_large_counts_are_samples_once_the_user_says_so(server):
    assert send(server, "main;a 900000\n")[1].status == 422
    assert send(server, "main;a 900000\n", unit="samples")[1].json()["samples"] == 900000
    assert send(server, "main;a 900000\n", duration="1h")[1].json()["samples"] == 900000


def test_folded_microseconds_get_their_sample_counts_back(server):
    export = server.get("profile", format="folded", match=SOURCE, **WINDOW)
    assert (
        send(server, export.body, unit="us")[1].json()["samples"]
        == (server.get("top", match=SOURCE, **WINDOW).json()["samples"])
    )


def test_inverted_text_is_noticed_among_namesakes(server):
    text = "spin;main (api);__libc_start_main;_start (api) 9\nnap;_start (web) 1\n"
    assert "'inverted'" in send(server, text)[1].json()["hint"]
    assert send(server, "run;main (app.py) 9\n")[1].status == 200


@pytest.mark.parametrize("leaf", ["__schedule_[k]", "finish_task_switch.isra.0", "runtime.gopark"])
def test_waits_in_folded_text_are_not_taken_for_cpu_time(server, leaf):
    text = f"main;read;{leaf} 9\nmain;parse 1\n"
    for unit in ("", "us"):
        assert "'kind'" in send(server, text, unit=unit)[1].json()["hint"]
    assert send(server, text, kind="offcpu")[1].json()["kind"] == "offcpu"


def test_an_assumed_frequency_is_stated(server):
    assert send(server, "main;a 9\n")[1].json()["assumed_frequency"] == 99
    assert send(server, "main;a 9\n", frequency=49)[1].json()["assumed_frequency"] is None
