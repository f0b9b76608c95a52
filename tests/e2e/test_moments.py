"""Fine times and stalls, on staged incidents that time themselves, with the default settings."""

import re
import statistics
import subprocess
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import folded
from harness.daemon import Daemon
from harness.fleet import Fleet, wait_until_shipped
from harness.jvm import SYSTEM_JDK, java
from harness.programs import WORKLOADS, smolder
from harness.python import DEBIAN_PYTHON
from harness.scope import Scope

SERVICES = {
    "loop": lambda: ["node", WORKLOADS / "node/blocked_loop.cjs", 5.6, 1000],
    "convoy": lambda: [DEBIAN_PYTHON, WORKLOADS / "python/cache_convoy.py", 5.8],
    "pauses": lambda: java(SYSTEM_JDK, "-Xmx512m", "FullCollections", 3),
}


class Incident:
    def __init__(self, daemon, process):
        self.daemon = daemon
        self.pid = process.pid
        self.match = f'{{comm="{Path(process.args[4]).name}"}}'
        # The first may come before a runtime's frames can be read.
        self.times = [tuple(map(float, line.split())) for line in process.stdout][1:]
        assert process.wait() == 0 and len(self.times) >= 2

    def get(self, path, **params):
        return self.daemon.get(path, match=self.match, **params).json()

    def stall_during(self, start, length, cause):
        """The longest of those with that cause that overlap the middle of a staged one."""
        middle = start + length / 2
        found = self.get("stalls", from_=middle, to=middle + 0.001)["stalls"]
        return next(stall for stall in found if stall["cause"] == cause)


@pytest.fixture(scope="module")
def fleet(shards, tmp_path_factory):
    with Fleet(shards, tmp_path_factory.mktemp("moments")) as made:
        yield made


@pytest.fixture(scope="module")
def incidents(fleet):
    """Buckets are short, so that some stalls span two."""
    commands = {name: command() for name, command in SERVICES.items()}
    with Scope() as scope:
        daemon = fleet.host("web", "--cgroup", scope.path, "--bucket=1s")

        def start(name):
            return scope.start(*commands[name], stdout=subprocess.PIPE)

        together = {name: start(name) for name in ("loop", "convoy")}
        found = {name: Incident(daemon, process) for name, process in together.items()}
        found["pauses"] = Incident(daemon, start("pauses"))
        daemon.settle()
        yield found


def test_a_blocked_event_loop_is_a_stall_in_the_function_that_blocked_it(incidents):
    loop = incidents["loop"]
    stalls = loop.get("stalls")["stalls"]
    for start, length in loop.times:
        assert any(
            abs(stall["start"] - start) < 0.1
            and abs(stall["duration"] - length) < 0.15
            and any(name.startswith("reloadConfig") for name in stall["stack"])
            for stall in stalls
        ), (start, length, stalls)
    assert stalls == sorted(stalls, key=lambda stall: -stall["duration"])
    cut = loop.get("stalls", code="own", interpreter="hide")["stalls"]
    assert any(stall["stack"] and stall["stack"][-1].startswith("reloadConfig") for stall in cut)


def test_a_servers_stall_needs_attention_and_a_batch_jobs_does_not(incidents):
    found = incidents["loop"].daemon.get("attention").json()["concerns"]
    services = {stall["labels"]["service"] for stall in incidents["loop"].get("stalls")["stalls"]}
    stalled = {concern["service"] for concern in found if concern["topic"] == "stall"}
    assert stalled == services


def test_a_loop_that_waits_in_a_callback_is_stalled(tmp_path):
    with Scope() as scope, Daemon(tmp_path, "--cgroup", scope.path, "--bucket=1s") as daemon:
        commands = {
            "runHook": ["node", WORKLOADS / "node/sync_child.cjs"],
            "legacy_lookup": [DEBIAN_PYTHON, WORKLOADS / "python/sleeping_loop.py"],
        }
        started = {name: scope.start(*c, stdout=subprocess.PIPE) for name, c in commands.items()}
        staged = {name: Incident(daemon, process) for name, process in started.items()}
        daemon.settle()
        for name, incident in staged.items():
            stalls = incident.get("stalls", limit=1000)["stalls"]
            for start, length in incident.times:
                assert any(
                    start - 0.1 < stall["start"] < start + length
                    and 0.1 < stall["duration"] < length + 0.15
                    and any(frame.startswith(name) for frame in stall["stack"])
                    for stall in stalls
                ), (start, length, stalls)


def test_a_convoy_is_one_group_that_names_the_holder(incidents):
    convoy = incidents["convoy"]
    for start, length in convoy.times:
        stall = convoy.stall_during(start, length, "lock")
        assert stall["start"] + stall["duration"] == pytest.approx(start + length, abs=0.1)
        assert stall["function"].startswith("look_up")
        assert stall["other_function"].startswith("refresh_cache")
    since = convoy.times[0][0] - 0.1
    groups = convoy.get("stalls", from_=since, to=sum(convoy.times[-1]))["groups"]
    (group,) = [
        group
        for group in groups
        if group["longest"]["function"].startswith("look_up")
        and group["longest"]["cause"] == "lock"
    ]
    assert group["count"] == len(convoy.times)
    assert group["every"] == pytest.approx(1.3, abs=0.15)
    assert group["summary"].startswith("every 1.")


def test_sleeps_and_idle_waits_are_no_stalls(incidents):
    stalls = incidents["convoy"].get("stalls", limit=1000)["stalls"]
    assert stalls and not [s for s in stalls if s["labels"].get("wait") in ("sleep", "idle")]


def test_a_jvm_that_stops_the_world_has_a_pause(incidents):
    pauses = incidents["pauses"]
    for start, length in pauses.times:
        stall = pauses.stall_during(start, length, "pause")
        assert stall["duration"] == pytest.approx(length, abs=0.1 + length / 4)
        assert stall["other_stack"]


def test_a_window_has_the_profile_of_its_moment(incidents):
    loop = incidents["loop"]

    def reloading(start, end):
        asked = {"from_": round(start, 3), "to": round(end, 3), "kind": "wall"}
        return loop.get("top", focus="^reloadConfig", **asked)["total"] / 1e9

    inside = [reloading(start, start + length) / length for start, length in loop.times]
    assert statistics.mean(inside) == pytest.approx(1, abs=0.3)
    for start, length in loop.times[:-1]:
        assert reloading(start + length + 0.05, start + length + 0.4) == 0


def test_a_wait_is_spread_over_the_steps_that_it_lasted(incidents):
    convoy = incidents["convoy"]
    start, length = convoy.times[0]
    asked = {"from_": round(start - 0.2, 3), "to": round(start + 0.7, 3), "step": "100ms"}
    reply = convoy.get("series", kind="offcpu", focus="^refresh_cache", **asked)
    shares = [value / 1e8 for value in reply["series"][0]["values"]]
    assert reply["coverage"]["fine"]
    assert shares[0] == 0 and shares[3] == pytest.approx(1, abs=0.02)
    assert sum(shares) == pytest.approx(10 * length, abs=0.5)


def test_the_parts_of_a_bucket_add_up_to_it(incidents):
    loop = incidents["loop"]
    second = int(loop.times[0][0])
    whole = loop.get("top", kind="wall", from_=second, to=second + 1)
    edges = [second, second + 0.137, second + 0.5, second + 0.905, second + 1]
    parts = [loop.get("top", kind="wall", from_=a, to=b) for a, b in pairwise(edges)]
    assert sum(part["total"] for part in parts) == pytest.approx(whole["total"], abs=1000)
    assert sum(part["samples"] for part in parts) == whole["samples"]


def test_the_heatmap_is_hot_just_where_the_loop_was_blocked(incidents, tmp_path):
    loop = incidents["loop"]
    since = int(loop.times[0][0] - 0.3) + 1
    reply = loop.get("heatmap", from_=since, to=since + 7, kind="wall", focus="^reloadConfig")
    cells = [cell or 0 for column in reply["columns"] for cell in column]
    assert (reply["start"], len(cells)) == (since, 7 * reply["rows"])

    def near_a_block(index):
        time = since + (index + 0.5) / reply["rows"]
        return any(start - 0.06 < time < start + length + 0.06 for start, length in loop.times)

    assert sum(cell for i, cell in enumerate(cells) if near_a_block(i)) > 0.9 * sum(cells) > 0
    picture = tmp_path / "heat.svg"
    smolder("heatmap", "--server", loop.daemon.url, "--title", "<&>", "-o", picture)
    assert ElementTree.parse(picture).getroot().findtext("{*}title") == "<&>"


def test_a_moment_differs_from_the_time_around_it(incidents):
    loop = incidents["loop"]
    start, length = loop.times[1]
    asked = {"from_": start, "to": round(start + length, 3), "around": "400ms", "kind": "wall"}
    reply = loop.get("diff", focus="^reloadConfig", **asked)
    assert reply["base"]["total"] < 0.2 * reply["target"]["total"]
    assert reply["base"]["coverage"]["covered_seconds"] == pytest.approx(0.8, abs=0.002)
    window = "--from", start, "--to", asked["to"], "--match", loop.match
    shown = smolder("diff", "--server", loop.daemon.url, *window, "--around=400ms", "--kind=wall")
    assert re.search(r"^ *\+.* (reloadConfig|\[runqueue)", shown.stdout, re.MULTILINE)


def test_a_past_minute_is_a_flame_chart_by_thread(incidents, tmp_path):
    convoy = incidents["convoy"]
    start = round(convoy.times[0][0], 2)
    chart = convoy.get("chart", from_=round(start + 0.23, 2), to=round(start + 0.28, 2))
    lock = chart["waits"].index("lock")
    queued = [thread for thread in chart["threads"] if thread["wait"] == [lock]]
    assert len({thread["tid"] for thread in queued}) == 4
    assert {tuple(thread["duration"]) for thread in queued} == {(50_000_000,)}
    stacks = tmp_path / "chart.folded"
    smolder("chart", "--server", convoy.daemon.url, "--pid", convoy.pid, "-o", stacks)
    assert any("look_up" in ";".join(stack) for stack in folded.parse(stacks.read_text()))


def test_the_client_explains_a_services_stalls(incidents):
    convoy = incidents["convoy"]
    service = convoy.get("labels/service/values", kind="wall")["values"][0]
    shown = smolder("stalls", "--server", convoy.daemon.url, "--service", service).stdout
    assert "waited for a lock, in look_up" in shown
    assert "the lock was held by refresh_cache" in shown


def test_a_fleet_has_the_stalls_of_its_hosts(incidents, fleet):
    convoy = incidents["convoy"]
    wait_until_shipped(convoy.daemon)
    reader = fleet.reader()
    remote = reader.get("stalls", match=convoy.match).json()
    assert remote["groups"] == convoy.get("stalls")["groups"] != []
    assert reader.get("stalls", match='{host="other"}').json()["stalls"] == []
    assert reader.request("chart", match=convoy.match).status == 404
