"""The calls of Grafana's data source and Drilldown app, by way of Google's protobuf."""

import json
import random
import re
import time
from collections import Counter

import pytest

from e2e.test_own_code import profile_of
from harness import connect
from harness.connect import CPU
from harness.programs import ROOT

START = (int(time.time()) - 600) // 60 * 60
WINDOW = {"start": START * 1000, "end": (START + 60) * 1000}
LATER = {"start": (START + 60) * 1000, "end": (START + 70) * 1000}
OFFCPU = "offcpu:offcpu:nanoseconds:offcpu:nanoseconds"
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


def shop(deflating, other_save=0):
    """`main` calls `save` from two lines. It runs 100 samples of line 2, and calls from line 3."""
    main = {"name": "main", "kind": "user", "module": "shop", "file": "main.c"}
    save = {"name": "save", "kind": "user", "module": "shop", "file": "db/save.c", "line": 1}
    deflate = {"name": "deflate", "kind": "inlined", "module": "shop"}
    return profile_of(
        ([main | {"at": 7}, save | {"at": 2}], 60),
        ([main | {"at": 8}, save | {"at": 2}], 40),
        ([main | {"at": 8}, save | {"at": 3}, deflate], deflating),
        ([main | {"at": 9}, save | {"file": "ui/save.c"}], other_save),
        ([save | {"at": 5}], 11),
    )


@pytest.fixture(scope="module")
def daemon(new_daemon, tmp_path_factory):
    """For one minute: `api` uses a core steadily, and `db` has random stacks and a wait.
    Then `shop` has two releases and a level, and something with no name waits."""
    with new_daemon(tmp_path_factory.mktemp("grafana"), "--no-collect") as started:

        def load(text, labels, at=START, **more):
            started.post("import", text, time=at, labels=labels, frequency=100, **more)

        for at in range(START, START + 60, 10):
            load("main;serve 1000\n", '{service="api",zone="a"}', at, duration="10s")
        lines = (f"{';'.join(stack)} {count}\n" for stack, count in random_stacks().items())
        load("".join(lines), '{service="db"}')
        load("main;read 7\n", '{service="db",wait="disk"}', kind="offcpu")
        later = {"time": START + 60, "duration": "10s"}
        started.post("import", shop(300), labels='{service="shop",release="1"}', **later)
        started.post("import", shop(900, 50), labels='{service="shop",release="2"}', **later)
        heap = {"kind": "inuse_native", "unit": "bytes", "labels": '{service="shop"}'}
        started.post("import", "main;grow 4096\n", **heap, **later)
        for wait, count in ("idle", 500), ("lock", 3):
            load(f"main;{wait} {count}\n", f'{{wait="{wait}"}}', START + 60, kind="offcpu")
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
    assert totals == {"cpu": cpu, "offcpu": 7, "wall": cpu + 7, "inuse_native": 0}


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
        ("SelectMergeStacktraces", {"span_selector": ["x"]}, "span_selector"),
        ("SelectMergeStacktraces", {"profile_typeID": CPU, "format": 3}, "format"),
        ("SelectMergeProfile", {"stack_trace_selector": {"go_pgo": {"keep_locations": 5}}}, "pgo"),
        ("SelectMergeProfile", {"profile_typeID": CPU, "label_selector": '__name__="x"'}, "rules"),
        ("Diff", {"left": {"profile_typeID": CPU}}, "right"),
        ("Diff", {"left": {"profile_typeID": CPU}, "right": {"profile_typeID": OFFCPU}}, "type"),
        ("Series", {"label_names": ["a b"]}, "label_names"),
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


def as_drilldown(daemon, method, **fields):
    """It writes its JSON by hand, with both spellings of fields."""
    path = method if method.startswith("/") else connect.PREFIX + method
    return daemon.request(path, json.dumps(fields), {"Content-Type": "application/json"})


def series_of(daemon, encoding, *names, **fields):
    reply = connect.call(daemon, encoding, "Series", label_names=names, **fields)
    return [{pair.name: pair.value for pair in each.labels} for each in reply.labels_set]


def test_drilldown_starts_with_data_and_no_settings(daemon, encoding):
    stats = connect.call(daemon, encoding, "GetProfileStats")
    assert stats.data_ingested and stats.oldest_profile_time == WINDOW["start"]
    assert stats.newest_profile_time == LATER["end"]
    assert as_drilldown(daemon, "/settings.v1.SettingsService/Get").json() == {}
    assert as_drilldown(daemon, "/settings.v1.SettingsService/Set").json()["code"]


def test_every_service_has_a_graph_and_stacks_for_each_type_that_it_lists(daemon, encoding):
    found = {}
    for each in series_of(daemon, encoding, "service_name", "__profile_type__", **LATER):
        name, profile_type = each.pop("service_name"), each.pop("__profile_type__")
        assert each == {}
        fields = {"profile_typeID": profile_type, "label_selector": f'{{service_name="{name}",}}'}
        fields |= LATER
        (line,) = connect.call(daemon, encoding, "SelectSeries", step=10, **fields).series
        total = connect.call(daemon, encoding, "SelectMergeStacktraces", **fields).flamegraph.total
        pprof = connect.call(daemon, encoding, "SelectMergeProfile", **fields)
        assert [point.value for point in line.points] == [total]
        assert connect.pprof_stacks(pprof).total() == total
        found[name, ":".join(profile_type.split(":")[1:3])] = total
    assert found == {
        ("shop", "cpu:nanoseconds"): 1472 * COUNT,
        ("shop", "wall:nanoseconds"): 1472 * COUNT,
        # Grafana would divide a type in "bytes" by the step.
        ("shop", "inuse_native:decbytes"): 4096,
        ("[no service]", "offcpu:nanoseconds"): 3 * COUNT,
        ("[no service]", "wall:nanoseconds"): 3 * COUNT,
    }


def test_pyroscopes_labels_select_list_and_group(daemon, encoding):
    def values(name, *matchers):
        fields = {"name": name, "matchers": matchers, **LATER}
        return connect.call(daemon, encoding, "LabelValues", **fields).names

    assert values("service_name", f'{{__profile_type__="{CPU}", }}') == ["shop"]
    assert values("service_name", '{__name__!~"process_cpu|memory|wall"}') == ["[no service]"]
    assert values("__name__", '{service_name=~"sh.*"}') == ["memory", "process_cpu", "wall"]
    assert values("release", f'{{__profile_type__="{CPU}", service_name="shop"}}') == ["1", "2"]
    assert values("release", '{__profile_type__="a:b:c:d:e"}') == []
    (whole,) = series_of(daemon, encoding, matchers=['{zone="a",__type__="cpu"}'], **WINDOW)
    assert whole.items() >= {"service_name": "api", "zone": "a", "__unit__": "nanoseconds"}.items()
    fields = {"profile_typeID": CPU, "group_by": ["service_name", "release"], "step": 10, **LATER}
    lines = connect.call(daemon, encoding, "SelectSeries", **fields).series
    assert [[pair.value for pair in line.labels] for line in lines] == [
        ["2", "shop"],
        ["1", "shop"],
    ]
    assert [pair.name for pair in lines[0].labels] == ["release", "service_name"]


def test_idle_time_shows_only_where_waits_are_named(daemon, encoding):
    assert flame_graph(daemon, encoding, '{wait=~".*"}', OFFCPU, **LATER).total == 503 * COUNT
    fields = {"profile_typeID": OFFCPU, "group_by": ["wait"], "step": 10, **LATER}
    lines = connect.call(daemon, encoding, "SelectSeries", **fields).series
    assert [line.labels[0].value for line in lines] == ["idle", "lock"]


def sides(*selectors, **more):
    fields = ({"profile_typeID": CPU, "label_selector": each, **more} for each in selectors)
    return dict(zip(("left", "right"), fields, strict=True))


def test_a_diff_pairs_a_function_that_has_a_namesake_on_one_side_only(daemon, encoding):
    asked = sides('{release="1"}', '{release="2"}', **LATER)
    graph = connect.call(daemon, encoding, "Diff", **asked).flamegraph
    levels = [list(level.values) for level in graph.levels]
    left, right = connect.sides_of(graph.names, levels, 2)
    save = "save (db/save.c)"
    same = {("main", save): 100 * COUNT, (save,): 11 * COUNT}
    assert left == same | {("main", save, "deflate"): 300 * COUNT}
    assert right == same | {
        ("main", save, "deflate"): 900 * COUNT,
        ("main", "save (ui/save.c)"): 50 * COUNT,
    }
    assert (graph.leftTicks, graph.rightTicks) == (411 * COUNT, 1061 * COUNT)

    params = {}
    for side, fields in asked.items():
        params |= {f"{side}Query": CPU + fields["label_selector"]}
        params |= {f"{side}From": LATER["start"], f"{side}Until": LATER["end"]}
    older = daemon.get("/pyroscope/render-diff", **params, **{"max-nodes": 16384}).json()
    assert (older["flamebearer"]["names"], older["flamebearer"]["levels"]) == (graph.names, levels)
    assert (older["leftTicks"], older["metadata"]["format"]) == (411 * COUNT, "double")


@pytest.mark.parametrize("other", ['{service="api"}', '{service="none"}'])
def test_a_pruned_diff_keeps_the_total_of_each_side(daemon, encoding, other):
    asked = sides('{service="db"}', other, max_nodes=20, **WINDOW)
    graph = connect.call(daemon, encoding, "Diff", **asked).flamegraph
    left, right = connect.sides_of(graph.names, [level.values for level in graph.levels], 2)
    assert left.total() == random_stacks().total() * COUNT and len(left) <= 41
    assert right == ({("main", "serve"): 6000 * COUNT} if "api" in other else {})


def test_a_functions_details_are_its_lines_at_one_call_site(daemon, encoding):
    fields = {"profile_typeID": CPU, "label_selector": '{release="1"}', **LATER}
    site = {"call_site": [{"name": "main"}, {"name": "save"}]}
    details = connect.call(
        daemon, encoding, "SelectMergeProfile", stack_trace_selector=site, **fields
    )
    assert connect.pprof_stacks(details) == {
        (("main", 0), ("save", 2)): 100 * COUNT,
        (("main", 0), ("save", 3), ("deflate", 0)): 300 * COUNT,
    }
    text = details.string_table
    assert [text[each.unit] for each in details.sample_type] == ["nanoseconds"]
    assert all(len(location.line) == 1 for location in details.location)
    (save,) = (each for each in details.function if text[each.name] == "save")
    assert (text[save.filename], save.start_line) == ("db/save.c", 1)

    fields["stack_trace_selector"] = site
    graph = connect.call(daemon, encoding, "SelectMergeStacktraces", **fields).flamegraph
    assert graph.total == 400 * COUNT
    reply = connect.call(daemon, encoding, "SelectMergeStacktraces", format=4, **fields)
    assert reply.pprof.profile == details


def test_pruned_details_keep_the_call_site_and_its_total(daemon, encoding):
    site = {"call_site": [{"name": "a"}, {"name": "é"}]}
    fields = {"profile_typeID": CPU, "stack_trace_selector": site, "max_nodes": 1, **WINDOW}
    stacks = connect.pprof_stacks(connect.call(daemon, encoding, "SelectMergeProfile", **fields))
    under = [count for stack, count in random_stacks().items() if stack[:2] == ("a", "é")]
    assert stacks.total() == sum(under) * COUNT and len(stacks) < len(under)
    assert {stack[:2] for stack in stacks} == {(("a", 0), ("é", 0))}


def test_drilldowns_own_requests(daemon):
    fields = {"profile_typeID": CPU, "label_selector": '{service_name="api",}', **WINDOW}
    site = {"call_site": [{"name": "main"}]}
    reply = as_drilldown(daemon, "SelectMergeProfile", stackTraceSelector=site, **fields)
    assert reply.json()["sample"][0]["value"] == [str(6000 * COUNT)]
    site["frameFilter"] = {"include": ["x"]}
    reply = as_drilldown(daemon, "SelectMergeProfile", stackTraceSelector=site, **fields)
    assert reply.status == 400 and "frameFilter" in reply.json()["message"]
    params = {"query": CPU + fields["label_selector"], "from": WINDOW["start"], "format": "json"}
    graph = daemon.get("/pyroscope/render", **params, until=WINDOW["end"]).json()["flamebearer"]
    assert connect.sides_of(graph["names"], graph["levels"], 1) == [
        {("main", "serve"): 6000 * COUNT}
    ]
