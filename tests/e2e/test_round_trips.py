"""An export that is imported has the same kind, total and hot functions, or is refused whole."""

import itertools
import random
import time

import pytest

START = int(time.time()) // 3600 * 3600 - 7200
WINDOW = {"from_": START, "to": START + 600}
SOURCE = '{service="source"}'
FORMATS = ["pprof", "speedscope", "cpuprofile", "json", "html", "folded", "svg", "grafana"]
OPTIONS = [{}, {"invert": 1}, {"fold_recursion": 1}, {"group_by": "service"}]
UNITS = {"cpu": "us", "offcpu": "us", "wall": "us", "inuse_space": "bytes", "cycles": "count"}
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
