"""The calls of Grafana's Pyroscope data source, encoded and decoded by Google's protobuf."""

import json
import random
import re
import time
from collections import Counter

import pytest

from harness import connect
from harness.connect import CPU
from harness.programs import ROOT

START = (int(time.time()) - 600) // 60 * 60
WINDOW = {"start": START * 1000, "end": (START + 60) * 1000}
COUNT = 10_000_000  # nanoseconds, at 100 Hz


@pytest.fixture(params=["proto", "json"])
def encoding(request):
    return request.param


def random_stacks():
    rng = random.Random(1)
    stacks = Counter()
    for _ in range(300):
        stacks[tuple(rng.choices("abcdé", k=rng.randint(1, 6)))] += rng.randint(1, 9)
    return stacks


@pytest.fixture(scope="module")
def daemon(new_daemon, tmp_path_factory):
    """For one minute: `api` uses a core steadily, and `db` has random stacks and a wait."""
    with new_daemon(tmp_path_factory.mktemp("grafana"), "--no-collect") as started:

        def load(text, labels, at=START, **more):
            started.post("import", text, time=at, labels=labels, frequency=100, **more)

        for at in range(START, START + 60, 10):
            load("main;serve 1000\n", '{service="api",zone="a"}', at, duration="10s")
        lines = (f"{';'.join(stack)} {count}\n" for stack, count in random_stacks().items())
        load("".join(lines), '{service="db"}')
        load("main;read 7\n", '{service="db",wait="disk"}', kind="offcpu")
        yield started


def flame_graph(daemon, encoding, selector, profile_type=CPU, **more):
    fields = {"profile_typeID": profile_type, "label_selector": selector, **WINDOW, **more}
    return connect.call(daemon, encoding, "SelectMergeStacktraces", **fields).flamegraph


def test_each_profile_type_selects_its_kind(daemon, encoding):
    totals = {}
    for each in connect.call(daemon, encoding, "ProfileTypes").profile_types:
        parts = each.name, each.sample_type, each.sample_unit, each.period_type, each.period_unit
        assert ":".join(parts) == each.ID
        totals[each.sample_type] = flame_graph(daemon, encoding, "{}", each.ID).total / COUNT
    cpu = 6000 + random_stacks().total()
    assert totals == {"cpu": cpu, "offcpu": 7, "wall": cpu + 7}


def test_labels_follow_the_matchers_and_their_profile_type(daemon, encoding):
    def ask(method, *matchers, **fields):
        return connect.call(daemon, encoding, method, matchers=matchers, **fields).names

    assert {"service", "wait", "zone"} <= set(ask("LabelNames"))
    assert "wait" not in ask("LabelNames", f'{{__profile_type__="{CPU}"}}', **WINDOW)
    assert ask("LabelValues", '{zone="a"}', name="service", **WINDOW) == ["api"]
    assert ask("LabelValues", '{zone="a"}', '{wait="disk"}', name="service") == ["api", "db"]


def test_the_levels_hold_every_stack(daemon, encoding):
    graph = flame_graph(daemon, encoding, '{service="db"}')
    expected = {stack: count * COUNT for stack, count in random_stacks().items()}
    assert connect.stacks_of(graph) == expected
    assert graph.names[0] == "total" and graph.max_self == max(expected.values())


def test_pruning_keeps_the_total_under_other(daemon, encoding):
    stacks = connect.stacks_of(flame_graph(daemon, encoding, '{service="db"}', max_nodes=20))
    assert stacks.total() == random_stacks().total() * COUNT
    assert len(stacks) <= 41 and any(stack[-1] == "other" for stack in stacks)


def test_a_steady_load_is_a_flat_line_at_a_step_that_splits_buckets(daemon, encoding):
    fields = {"profile_typeID": CPU, "group_by": ["service"], "step": 15, **WINDOW}
    api, db = connect.call(daemon, encoding, "SelectSeries", **fields).series
    assert [(pair.name, pair.value) for pair in api.labels] == [("service", "api")]
    assert [point.timestamp / 1000 - START for point in api.points] == [15, 30, 45, 60]
    assert [point.value / 15e9 for point in api.points] == pytest.approx([1] * 4)
    assert sum(point.value for point in db.points) == random_stacks().total() * COUNT
    assert len(connect.call(daemon, encoding, "SelectSeries", limit=1, **fields).series) == 1


@pytest.mark.parametrize(
    ("method", "fields", "words"),
    [
        ("SelectMergeStacktraces", {"profile_typeID": "memory:a:b:c:d"}, "memory:a"),
        ("SelectMergeStacktraces", {"profile_id_selector": ["x"]}, "profile_id_selector"),
        ("SelectSeries", {"profile_typeID": CPU}, "step"),
        ("SelectSeries", {"profile_typeID": CPU, "label_selector": "{a="}, "selector"),
        ("LabelNames", {"start": 9, "end": 5}, "start"),
        ("LabelValues", {}, "name"),
    ],
)
def test_a_mistake_is_a_connect_error_that_names_it(daemon, encoding, method, fields, words):
    reply = connect.send(daemon, encoding, method, **fields)
    assert (reply.status, reply.json()["code"]) == (400, "invalid_argument")
    assert words in reply.json()["message"]


def test_every_panel_of_the_example_dashboard_gets_data(daemon, encoding):
    panels = json.loads((ROOT / "grafana/dashboard.json").read_text())["panels"]
    assert len(panels) == 5
    for (target,) in (panel["targets"] for panel in panels):
        selector = re.sub(r"\$\{.*?\}", ".*", target["labelSelector"])
        if target["queryType"] == "profile":
            assert flame_graph(daemon, encoding, selector, target["profileTypeId"]).total > 0
            continue
        fields = {"profile_typeID": target["profileTypeId"], "group_by": target["groupBy"]}
        fields |= {"label_selector": selector, "step": 15, **WINDOW}
        assert connect.call(daemon, encoding, "SelectSeries", **fields).series
