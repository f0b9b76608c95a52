"""What only a fleet's queries meet: many hosts' tiers, bounded answers, and SQL."""

import json
import random
import time
from collections import Counter

import pytest

from e2e.test_imported_namesakes import profile
from harness.fleet import Fleet, wait_until_shipped, write_history
from harness.programs import smolder, wait_for
from harness.running_lines import placed_stacks
from harness.service import scrape

HOUR, DAY = 3600, 86400
NOW = int(time.time()) // 10 * 10


def random_buckets(host, first, last):
    """Sparse up to `last` seconds ago, and dense in the last hour of that."""
    rng = random.Random(host)
    starts = rng.sample(range(NOW - first, NOW - last - HOUR, 10), 40)
    starts += rng.sample(range(NOW - last - HOUR, NOW - last, 10), 40)
    return [(at, host, rng.choice("xy"), rng.choice("fgh"), rng.randint(1, 999)) for at in starts]


@pytest.fixture(scope="module")
def history(shards, tmp_path_factory):
    """A reader, and the buckets that three hosts collected in ten days."""
    lives = {"a": (10 * DAY, 20), "b": (DAY, 20), "c": (5 * DAY, 3 * HOUR)}
    buckets = {host: random_buckets(host, *life) for host, life in lives.items()}
    with Fleet(shards, tmp_path_factory.mktemp("history")) as fleet:
        for name, own in buckets.items():
            write_history(fleet.folder / name, own)
        for host in [fleet.host(name) for name in buckets]:
            wait_until_shipped(host)
        yield fleet.reader(), sum(buckets.values(), [])


def windows():
    """Their edges lie where the tier that is kept at that age can be cut."""
    rng = random.Random(1)
    days = [(NOW // DAY - back) * DAY for back in range(12)]
    hours = [(NOW // HOUR - back) * HOUR for back in range(6 * 24)]
    recent = [NOW - rng.randrange(reach) for reach in (HOUR, 5 * HOUR, 40 * HOUR) for _ in range(9)]
    for earlier in (days, hours, recent, recent):
        for _ in range(5):
            yield sorted((rng.choice(earlier), rng.choice(recent) + 0.5))


def test_any_window_holds_each_hosts_buckets_once(history):
    reader, buckets = history
    for start, end in [(NOW - 12 * DAY, NOW), *windows()]:
        expected = Counter()
        for at, host, service, function, count in buckets:
            expected[host, service, "main", function] += count * (start - 10 < at < end)
        found = reader.folded(from_=start, to=end, group_by="host,service", value="samples")
        assert found == +expected, (start - NOW, end - NOW)


@pytest.mark.parametrize(
    ("reach", "step"), [(HOUR, 60), (DAY, 300), (5 * DAY, HOUR), (11 * DAY, DAY)]
)
def test_a_series_puts_each_bucket_in_its_step(history, step, reach):
    reader, buckets = history
    start = (NOW - reach) // step * step
    expected = Counter()
    for at, host, _, function, count in buckets:
        expected[at // step * step] += (
            count * 10**6 * (at >= start and host != "b" and function == "f")
        )
    selection = {"match": '{host!="b"}', "focus": "^f$"}
    reply = reader.get("series", from_=start, step=f"{step}s", **selection).json()
    values = zip(reply["times"], reply["series"][0]["values"], strict=True)
    assert {at: value for at, value in values if value} == +expected


def test_time_in_which_several_hosts_ran_is_covered_once(history):
    reader, buckets = history
    coverage = reader.get("top", from_=NOW - HOUR, to=NOW).json()["coverage"]
    assert coverage["covered_seconds"] == 10 * len({at for at, *_ in buckets if at >= NOW - HOUR})
    assert coverage["oldest"] == min(buckets)[0]


def test_hosts_are_listed_and_a_reader_refuses_imports(history, server):
    reader, buckets = history
    hosts = reader.get("hosts").json()["hosts"]
    ends = {name: max(at for at, host, *_ in buckets if host == name) + 10 for name in "abc"}
    assert {host["host"]: host["newest"] for host in hosts} == ends
    assert all(host["last_heard"] >= NOW and not host["silent"] for host in hosts)
    lines = smolder("hosts", "--server", reader.url).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["HOST", "a", "b", "c"]
    assert "--ship-to" in reader.request("import", "a 1\n").json()["hint"]
    assert "--fleet" in server.request("hosts").json()["hint"]


def test_label_values_are_only_ever_data(fleet):
    values = ["it's", "x' OR '1'='1", "\\", "\\'", "a\tb\nc", 'é`"', "%41&b=+", "{x:String}", "--"]
    daemon = fleet.round_trip()

    def selector(value):
        return "{{service={0},release={0},note={0}}}".format(json.dumps(value, ensure_ascii=False))

    for count, value in enumerate(values, 1):
        daemon.post("import", f"it's;\\ {count}\n", labels=selector(value))
    assert daemon.get("labels/note/values").json()["values"] == values[::-1]
    for count, value in enumerate(values, 1):
        assert daemon.folded(match=selector(value), value="samples") == {("it's", "\\"): count}
        (release,) = daemon.get("releases", service=value).json()["releases"]
        assert (release["release"], release["samples"]) == (value, count)


def test_past_the_bound_on_stacks_totals_stay_exact_and_subtrees_fair(fleet):
    daemon = fleet.round_trip("--fleet-max-stacks", 1000)
    lines = [f"main;small;f{i} 1\n" for i in range(10_000)]
    lines += [f"main;large;f{i} 6\n" for i in range(5_000)]
    daemon.post("import", "".join(lines) + "main;hot 2000\n")
    stacks = daemon.folded(value="samples")
    assert len(stacks) == 1000 and stacks.total() == 42_000 and stacks["main", "hot"] == 2000
    small = sum(count for stack, count in stacks.items() if stack[1] == "small")
    assert small == pytest.approx(10_000, rel=0.2)
    assert daemon.get("top").json()["coverage"]["thinned"]


def test_lines_do_not_count_towards_the_bound_on_stacks(fleet):
    """Each import divides each function among its lines in another way."""
    daemon = fleet.round_trip("--fleet-max-stacks", 10)
    for number in range(12):
        costs = {3: 300 + number, 4: 100 - number}
        places = [(f"f{i}", "a.py", at, cost) for i in range(10) for at, cost in costs.items()]
        daemon.post("import", profile(*places, exporter="py-spy@0.4.0"), time=NOW - 600 + number)
    stacks = placed_stacks(daemon, from_="1h")
    assert not daemon.get("top", from_="1h").json()["coverage"]["thinned"]
    for i in range(10):
        lines = {s[-1].line: weight for s, weight in stacks.items() if s[-1].function == f"f{i}"}
        assert sum(lines.values()) == pytest.approx(stacks.total() / 10, rel=1e-6)
        assert set(lines) == {3, 4} and 2.99 < lines[3] / lines[4] < 3.5


def test_a_rollout_is_judged_unasked_with_hosts_as_replicates(fleet):
    reader = fleet.reader("--bucket", "1s", "--release-warmup", "0")
    rng = random.Random(1)
    for number in range(3):
        host = fleet.host(f"h{number}")
        for release, at, parse in (("1", NOW - 2 * HOUR, 2000), ("2", NOW - HOUR, 3000)):
            costs = {"parse": parse, "render": 3000, "log": 2000, "route": 2000, "auth": 1000}
            text = "".join(
                f"main;{name} {(number + 1) * (cost + rng.randrange(30))}\n"
                for name, cost in costs.items()
            )
            labels = f'{{service="shop",release="{release}",host="h{number}"}}'
            host.post("import", text, time=at, labels=labels)
        wait_until_shipped(host)
    reply = reader.get("diff", service="shop").json()
    assert (reply["method"], reply["target"]["host_groups"]) == ("windows", 3)
    (finding,) = reply["findings"]
    assert (finding["function"], finding["change"]) == ("parse", pytest.approx(0.5, abs=0.03))
    regressions = 'release_regressions{service="shop",release="2",base="1"}'
    assert wait_for(lambda: scrape(reader).get(regressions), "the verdict") == 1
