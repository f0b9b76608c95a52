"""Kinds, levels, the samples' own labels and deleted imports, over several hosts."""

import random
import time
from collections import Counter, defaultdict

import pytest

from harness.fleet import Fleet, wait_until_shipped, write_history
from harness.programs import wait_for, workload

HOUR, DAY = 3600, 86400
NOW = int(time.time()) // 10 * 10
TODAY, THIS_HOUR = NOW // DAY * DAY, NOW // HOUR * HOUR


def random_heaps(host):
    """Snapshots at uneven times. A service is not in all of them, nor a route in all of its own."""
    rng = random.Random(host)
    starts = {*rng.sample(range(NOW - 10 * DAY, NOW - 20, 10), 60)}
    starts |= {*rng.sample(range(NOW - HOUR, NOW - 20, 10), 30)}
    return [
        (at, host, service, rng.choice("fg"), rng.randint(1, 999), "inuse_space", route)
        for at in sorted(starts)
        for service in rng.sample("xy", rng.randint(1, 2))
        for route in rng.sample(["cart", "pay"], rng.randint(1, 2))
    ]


@pytest.fixture(scope="module")
def heaps(shards, tmp_path_factory):
    entries = {host: random_heaps(host) for host in "ab"}
    with Fleet(shards, tmp_path_factory.mktemp("heaps")) as fleet:
        for name, own in entries.items():
            write_history(fleet.folder / name, [*own, (NOW - 10, name, "x", "busy", 7)])
        for host in [fleet.host(name) for name in entries]:
            wait_until_shipped(host)
        yield fleet.reader(), sum(entries.values(), [])


def means(entries, start, end, key):
    """By `key` of each entry, which may be None: the sum over series of their means, in bytes."""
    inside = [entry for entry in entries if start <= entry[0] < end]
    snapshots, found = defaultdict(set), Counter()
    for at, host, service, *_ in inside:
        snapshots[host, service].add(at)
    for entry in inside:
        if key(entry) is not None:
            found[key(entry)] += entry[4] * 10**6 / len(snapshots[entry[1:3]])
    return found


@pytest.mark.parametrize(
    "start", [TODAY - 11 * DAY, THIS_HOUR - 4 * DAY, NOW - 1800], ids=["days", "hours", "buckets"]
)
def test_a_level_averages_over_time_and_adds_over_hosts_and_services(heaps, start):
    reader, entries = heaps
    query = {"kind": "inuse_space", "from_": start, "to": NOW}
    expected = means(entries, start, NOW, lambda entry: (entry[1], "main", entry[3]))
    assert reader.folded(group_by="host", **query) == pytest.approx(expected, abs=1)
    top = reader.get("top", **query).json()
    assert (top["unit"], top["aggregation"]) == ("bytes", "mean")
    assert top["total"] == pytest.approx(expected.total(), abs=1)

    by_route = means(entries, start, NOW, lambda entry: entry[6])
    values = reader.get("labels/route/values", **query).json()
    assert dict(zip(values["values"], values["totals"], strict=True)) == pytest.approx(by_route)
    paying = reader.get("top", match='{route="pay"}', **query).json()["total"]
    assert paying == pytest.approx(by_route["pay"], abs=1)


@pytest.mark.parametrize(("reach", "step"), [(HOUR, 300), (5 * DAY, HOUR), (11 * DAY, DAY)])
@pytest.mark.parametrize("focus", ["^main$", "^f$"])
def test_each_step_of_a_levels_series_is_a_mean_of_its_own(heaps, reach, step, focus):
    reader, entries = heaps
    start = (NOW - reach) // step * step
    query = {"kind": "inuse_space", "from_": start, "to": NOW, "focus": focus}
    reply = reader.get("series", step=f"{step}s", **query).json()

    def key(entry):
        return "kept" if focus in ("^main$", f"^{entry[3]}$") else None

    expected = [means(entries, at, at + step, key).total() for at in reply["times"]]
    found = [value or 0 for value in reply["series"][0]["values"]]
    assert any(expected) and found == pytest.approx(expected, abs=1)


def test_flows_and_levels_are_listed_together_each_in_its_own_unit(heaps):
    reader, _ = heaps
    kinds = reader.get("kinds", from_=NOW - HOUR, to=NOW).json()["kinds"]
    found = {kind["name"]: (kind["unit"], kind["aggregation"]) for kind in kinds}
    assert found["inuse_space"] == ("bytes", "mean") and found["cpu"] == ("ns", "sum")
    assert reader.folded(kind="wall", from_=NOW - HOUR, value="samples") == {("main", "busy"): 14}


def test_a_deleted_import_leaves_every_tier_and_a_retried_one_counts_once(fleet):
    host, reader = fleet.host("a"), fleet.reader()
    at = TODAY - 2 * DAY

    def post(text, release, offset):
        labels = f'{{service="shop",release="{release}"}}'
        return host.post("import", text, time=at + offset, labels=labels).json()["id"]

    def settled():
        wait_for(lambda: not host.get("status").json()["rollups_pending"], "the rollups")
        wait_until_shipped(host)
        windows = [(at, at + DAY), (at, at + HOUR), (at, at + 120)]
        found = [reader.folded(from_=start, to=end, value="samples") for start, end in windows]
        assert found[0] == found[1] == found[2]
        releases = reader.get("releases", service="shop").json()["releases"]
        return found[0], {release["release"]: release["samples"] for release in releases}

    kept, mistaken = post("kept 1\n", "1", 0), post("mistaken 2\n", "2", 60)
    assert post("kept 1\n", "1", 0) == kept
    assert settled() == ({("kept",): 1, ("mistaken",): 2}, {"1": 1, "2": 2})
    host.get(f"imports/{mistaken}", method="DELETE")
    assert settled() == ({("kept",): 1}, {"1": 1})
    host.get(f"imports/{kept}", method="DELETE")
    assert settled() == ({}, {})


def test_a_long_import_is_in_every_window_that_it_overlaps_and_sets_only_its_own_step(fleet):
    write_history(fleet.folder / "a", [(NOW - 60, "a", "api", "f", 1)])
    host, reader = fleet.host("a"), fleet.reader()
    host.post("import", "long 5\n", time=NOW - DAY, duration="24h", labels='{service="job"}')
    host.post("import", "short 3\n", time=NOW - 120, duration="1m", labels='{service="cron"}')
    wait_until_shipped(host)
    found = reader.folded(from_=NOW - 55, to=NOW - 54, value="samples")
    assert found == {("long",): 5, ("main", "f"): 1}
    for service, step in (("api", 10), ("cron", 60)):
        query = {"match": f'{{service="{service}"}}', "from_": NOW - 600, "to": NOW}
        assert reader.get("series", **query).json()["step"] == step


def test_a_label_that_a_cap_folded_on_any_host_is_named(fleet):
    crowd = [(NOW - 60, "a", f"service{i}", "f", 1 + i) for i in range(1100)]
    write_history(fleet.folder / "a", crowd)
    write_history(fleet.folder / "b", [(NOW - 30, "b", "api", "f", 1)])
    for host in [fleet.host(name) for name in "ab"]:
        wait_until_shipped(host)
    reader = fleet.reader()
    lightest = reader.get("top", match='{service="service0"}').json()
    assert (lightest["total"], lightest["coverage"]["folded"]) == (0, ["service"])
    assert reader.get("top").json()["coverage"]["folded"] == ["service"]
    assert reader.get("top", kind="offcpu").json()["coverage"]["folded"] == []
    assert reader.get("top", from_=NOW - 30).json()["coverage"]["folded"] == []


def test_calls_to_peers_and_requests_reach_the_fleet(fleet, scope):
    host = fleet.host("a", "--cgroup", scope.path, "--bucket=1s")
    peer, nanoseconds = scope.run(workload("calls.c"), "tcp", 5, 200).split()
    host.settle()
    wait_until_shipped(host)
    reader, match = fleet.reader(), f'{{host="a",peer="{peer}"}}'
    answer = reader.get("waiting", match=match).json()["answer"]
    assert (answer["kind"], answer["events"], answer["function"]) == ("remote", 5, "reserve_stock")
    assert answer["total"] == pytest.approx(int(nanoseconds), rel=0.2)
    assert answer == host.get("waiting", match=match).json()["answer"]
    assert reader.folded(kind="remote", match=match, value="events").total() == 5
    assert reader.get("series", kind="requests").json()["total"] == 5
