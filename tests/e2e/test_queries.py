"""The query routes, on imported profiles whose answers can be worked out by hand."""

import gzip
import json
import time
from xml.etree import ElementTree

import pytest

from harness import folded

START = int(time.time()) // 3600 * 3600 - 7200
WINDOW = {"from_": START, "to": START + 60}
MS = 10**6  # one count, at the frequency of 1000 that these tests import with


def put(daemon, text, offset, labels, **params):
    return daemon.post(
        "import", text, time=START + offset, labels=labels, frequency=1000, **params
    ).json()


@pytest.fixture(scope="module")
def shop(new_daemon, tmp_path_factory):
    with new_daemon(tmp_path_factory.mktemp("shop"), "--no-collect") as daemon:
        put(daemon, "main;query;scan 400\nmain;log 50\n", 40, '{service="db"}')
        put(daemon, "main;serve;parse 60\nmain;serve;walk;walk;walk 30\n", 0, '{service="api"}')
        put(daemon, "main;serve;parse 40\nmain;log 20\n", 10, '{service="api",thread="w-1"}')
        waits = "main;serve;save;fsync;do_fsync_[k];schedule_[k] 700\n"
        put(daemon, waits, 10, '{service="api",wait="disk"}', kind="offcpu")
        idle = "main;pool;pthread_cond_wait;futex_wait_[k];schedule_[k] 9000\n"
        put(daemon, idle, 10, '{service="api",wait="idle"}', kind="offcpu")
        yield daemon


def counts(daemon, **params):
    stacks = daemon.folded(value="samples", **WINDOW | params)
    return {";".join(stack): count for stack, count in stacks.items()}


@pytest.mark.parametrize(
    ("params", "total"),
    [
        ({}, 600),
        ({"to": START + 10}, 90),
        ({"from_": START + 10, "to": START + 11}, 60),
        ({"match": '{service="api"}'}, 150),
        ({"match": '{service=~"a|d.",thread=""}'}, 450),
        ({"match": '{thread!~"w-.*"}'}, 540),
        ({"focus": "serve", "ignore": "^walk$"}, 100),
        ({"kind": "offcpu"}, 9700),
        ({"kind": "wall", "idle": "hide"}, 1300),
        ({"kind": "offcpu", "idle": "hide", "match": '{wait="idle"}'}, 9000),
    ],
)
def test_every_route_gives_a_selection_the_same_total(shop, params, total):
    assert sum(counts(shop, **params).values()) == total
    for route in ("profile", "top", "series"):
        reply = shop.get(route, **WINDOW | params).json()
        assert (reply["total"], reply["samples"]) == (total * MS, total)


def test_stacks_are_grouped_hidden_inverted_and_folded(shop):
    api = '{service="api"}'
    assert counts(shop, group_by="service,thread", hide="main|serve", focus="parse|log") == {
        "api;[no thread];parse": 60,
        "api;w-1;parse": 40,
        "api;w-1;log": 20,
        "db;[no thread];log": 50,
    }
    assert counts(shop, match=api, group_by="service", invert=1, fold_recursion=1) == {
        "api;parse;serve;main": 100,
        "api;walk;serve;main": 30,
        "api;log;main": 20,
    }
    assert folded.total(shop.folded(**WINDOW)) == 600_000
    assert folded.total(shop.folded(value="ns", **WINDOW)) == 600 * MS


def test_a_pruned_profile_keeps_exact_totals_and_searches_all_of_it(shop):
    path = json.dumps(["main", "serve"])
    reply = shop.get("profile", max_nodes=2, path_=path, search="walk|log", **WINDOW).json()
    names = [reply["frames"][frame]["name"] for frame in reply["nodes"]["frame"][1:]]
    assert names == ["main", "serve", "parse"]
    assert reply["nodes"]["total"] == [600 * MS, 600 * MS, 130 * MS, 100 * MS]
    assert (reply["matched"], reply["matched_in_path"]) == (100 * MS, 30 * MS)


def test_top_counts_recursion_once_and_gives_margins(shop):
    reply = shop.get("top", **WINDOW).json()
    rows = {row["name"]: row for row in reply["functions"]}
    assert list(rows)[:4] == ["scan", "parse", "log", "walk"]
    assert rows["walk"]["total"] == 30 * MS
    assert rows["scan"]["self_margin"] == pytest.approx(1.96 * 20 * MS)
    assert reply["hot_spot"]["path"] == ["main", "query", "scan"]
    assert shop.get("top", sort="total", limit=1, **WINDOW).json()["functions"][0]["name"] == "main"


def test_the_hot_spot_of_waiting_is_the_programs_own_call(shop):
    reply = shop.get("top", kind="wall", idle="hide", **WINDOW).json()
    assert reply["idle_hidden"] == 9000 * MS
    assert reply["hot_spot"]["path"] == ["main", "serve", "save"]
    assert reply["hot_spot"]["shape"] == "waiting"
    assert "fsync" in reply["hot_spot"]["summary"]


def test_waiting_inside_an_interpreter_is_not_charged_to_the_entry_point(server):
    server.post("import", "_start;__libc_start_main;nanosleep;schedule_[k] 50\n", kind="offcpu")
    assert server.get("top", kind="offcpu").json()["hot_spot"]["function"] == "nanosleep"


def test_top_lists_the_groups_that_it_is_split_by(shop):
    reply = shop.get("top", kind="wall", group_by="service,wait", limit=3, **WINDOW).json()
    assert [(*group["values"], group["total"]) for group in reply["groups"]] == [
        ("api", "idle", 9000 * MS),
        ("api", "disk", 700 * MS),
        ("db", "[no wait]", 450 * MS),
    ]
    assert reply["group_count"] == 4


def test_a_function_has_callers_callees_and_a_history(shop):
    reply = shop.get("function", name="serve", **WINDOW).json()
    assert [(row["name"], row["samples"]) for row in reply["callers"]] == [("main", 130)]
    callees = [(row["name"], row["samples"]) for row in reply["callees"]]
    assert callees == [("parse", 100), ("walk", 30)]
    history = shop.get("series", focus="^log$", step="10s", **WINDOW).json()
    assert history["times"] == [START + 10 * i for i in range(6)]
    assert history["series"][0]["values"] == [0, 20 * MS, None, None, 50 * MS, None]


def test_series_past_the_limit_fold_into_one_and_round_steps_keep_the_window(shop):
    reply = shop.get(
        "series", group_by="service", limit=1, from_=START + 10, to=START + 7200
    ).json()
    totals = [(series["name"], series["total"]) for series in reply["series"]]
    assert totals == [("db", 450 * MS), ("[other]", 60 * MS)]
    assert all(start % reply["step"] == 0 for start in reply["times"])


def test_a_chosen_step_is_no_finer_than_the_buckets(shop):
    assert shop.get("series", **WINDOW).json()["step"] == 10


def test_labels_are_those_of_the_selection(shop):
    assert shop.get("labels", **WINDOW).json()["labels"] == ["service", "thread"]
    assert "wait" in shop.get("labels", kind="wall", **WINDOW).json()["labels"]
    reply = shop.get("labels/service/values", **WINDOW).json()
    assert (reply["values"], reply["totals"]) == (["db", "api"], [450 * MS, 150 * MS])
    assert shop.get("labels/service/values").json()["values"] == []


def test_a_picture_says_what_it_leaves_out(shop):
    picture = shop.get("profile", format="svg", kind="wall", idle="hide", **WINDOW)
    words = "".join(ElementTree.fromstring(picture.body).itertext())
    assert time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(START)) in words
    assert "9.00 s of idle time left out" in words
    assert shop.get("profile").json()["coverage"]["oldest"] == START


@pytest.mark.parametrize(
    ("route", "params", "words"),
    [
        ("profile", {"match": "{a=b}"}, "bad 'match'"),
        ("profile", {"focus": "("}, "bad 'focus'"),
        ("profile", {"from_": "now", "to": "now-1h"}, "'from'"),
        ("profile", {"group_by": "a b"}, "bad 'group_by'"),
        ("profile", {"format": "png"}, "bad 'format'"),
        ("profile", {"path_": "[1]"}, "bad 'path'"),
        ("top", {"limit": 0}, "bad 'limit'"),
        ("function", {"name": "pasre", **WINDOW}, "did you mean 'parse'"),
        ("series", {"step": "1s", "from_": "now-1h", "to": "now+1d"}, "bad 'step'"),
        ("diff", {"base_work": 5}, "'target_work' is missing"),
        ("diff", {"view": "request"}, "request counts"),
        ("diff", {"service": "db"}, "no release"),
    ],
)
def test_a_mistake_is_named(shop, route, params, words):
    reply = shop.request(route, **params)
    assert 400 <= reply.status < 500
    assert words in reply.json()["error"] + reply.json()["hint"]


def test_an_import_defaults_to_now_and_99_hz_and_pprof_has_the_last_seconds(server):
    receipt = server.post("import", gzip.compress(b"a;recent 99\nb 49.5\n")).json()
    assert (receipt["format"], receipt["total"], receipt["stacks"]) == ("folded", 1.5e9, 2)
    server.post("import", "earlier 5\n", time="now-2m")
    profile = gzip.decompress(server.get("/debug/pprof/profile", seconds=90).body)
    assert b"recent" in profile
    assert b"earlier" not in profile


def speedscope(unit):
    profile = {"type": "sampled", "name": "t", "unit": unit, "startValue": 0, "endValue": 30}
    return json.dumps(
        {
            "$schema": "https://www.speedscope.app/file-format-schema.json",
            "shared": {"frames": [{"name": "a"}, {"name": "b"}]},
            "profiles": [profile | {"samples": [[0], [0, 1]], "weights": [10, 20]}],
        }
    )


def test_the_sides_of_a_diff_share_no_bucket(server):
    for offset in (0, 10, 20):
        put(server, "main;work 100\n", offset, '{service="a"}')
    sides = {"base_from": START, "base_to": START + 15, "from_": START + 15, "to": START + 30}
    reply = server.get("diff", **sides).json()
    assert (reply["base"]["samples"], reply["target"]["samples"]) == (200, 100)


def test_a_file_with_times_is_a_capture_too(server):
    receipt = server.post("import", speedscope("milliseconds"), labels='{service="js"}').json()
    assert server.folded() == {("a",): 10_000, ("a", "b"): 20_000}
    capture = server.get(f"captures/{receipt['capture']}").json()
    assert capture["threads"][0]["offset"] == [0, 10 * MS]
    assert capture["labels"]["service"] == "js"


@pytest.mark.parametrize(
    ("body", "params", "words"),
    [
        (speedscope("bytes"), {}, "does not say what it measures"),
        (speedscope("milliseconds")[:-20], {}, "byte"),
        (speedscope("milliseconds"), {"time": "now-400d"}, "bad 'time'"),
        ("a 1\n", {"labels": '{a=~"b"}'}, "bad 'labels'"),
        ("a 1\n", {"kind": "wal"}, "bad 'kind'"),
        ("a 1\n", {"frequency": 0}, "bad 'frequency'"),
        ("a 1\nb 900000000000000\n", {"frequency": 99}, "century"),
        ("", {}, "empty"),
    ],
)
def test_a_refused_import_stores_nothing(shop, body, params, words):
    reply = shop.request("import", body, method="POST", **params)
    assert 400 <= reply.status < 500
    assert words in reply.json()["error"]
    assert shop.get("profile", kind="wall").json()["total"] == 0
    assert shop.get("captures").json()["captures"] == []
