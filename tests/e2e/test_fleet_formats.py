"""Tables that an earlier release wrote are read whole, beside those of today's hosts."""

import datetime
import json
import re
import time
from pathlib import Path

import pytest

from harness.fleet import Fleet, wait_until_shipped
from harness.programs import wait_for

DAY = 86400
# The dump's data begins at this time, and it was made on the day after.
DUMPED = 1798419600
DAYS_SINCE = int(time.time()) // DAY - DUMPED // DAY - 1
START = DUMPED + DAYS_SINCE * DAY
WINDOW = {"from_": START, "to": START + DAY}
OLD = {
    ("api", "main", "f"): 1,
    ("api", "main", "g"): 2,
    ("web", "main", "f"): 4,
    ("shop", "get_[j]"): 2,
    ("shop", "main", "sleep"): 8,
}


def moved_to_yesterday(dump):
    def later_time(found):
        return str(int(found[0]) + DAYS_SINCE * DAY * 10 ** (len(found[0]) - 10))

    def later_date(found):
        return str(datetime.date.fromisoformat(found[0]) + datetime.timedelta(DAYS_SINCE))

    dump = re.sub(r"\b1798(\d{12}|\d{15})\b", later_time, dump)
    return re.sub(r"\d{4}-\d\d-\d\d", later_date, dump)


@pytest.fixture
def fleet(shards, tmp_path):
    dump = (Path(__file__).parent / "fleets" / "format-1.sql").read_text()
    with Fleet(shards[:1], tmp_path) as made:
        shards[0].sql(f"CREATE DATABASE {made.database}")
        for statement in moved_to_yesterday(dump).splitlines()[1:]:
            shards[0].sql(statement.replace("DATABASE.", f"{made.database}."))
        yield made


def everything(reader):
    return reader.folded(kind="wall", group_by="service", value="samples", **WINDOW)


def test_format_1_is_read_before_any_host_has_upgraded(fleet):
    reader = fleet.reader()
    assert everything(reader) == OLD
    assert reader.folded(value="samples", from_=START + 10, to=START + 20) == {("main", "g"): 2}
    assert reader.folded(kind="offcpu", value="samples", **WINDOW) == {("main", "sleep"): 8}
    assert reader.folded(kind="inuse_space", **WINDOW) == {}
    assert {"cpu", "offcpu"} <= {k["name"] for k in reader.get("kinds", **WINDOW).json()["kinds"]}
    assert [host["host"] for host in reader.get("hosts").json()["hosts"]] == ["old"]


def test_both_formats_add_up_and_a_function_in_both_is_one(fleet):
    host, reader = fleet.host("new"), fleet.reader()
    url = "file:///srv/releases/42/orders/views.js"
    nodes = [
        {"id": 1, "callFrame": {"functionName": "(root)", "url": ""}, "children": [2]},
        {"id": 2, "callFrame": {"functionName": "get", "url": url, "lineNumber": 9}},
    ]
    times = {"startTime": 0, "endTime": 3000, "timeDeltas": [0, 1000, 1000]}
    profile = json.dumps({"nodes": nodes, "samples": [2, 2, 2], **times})
    labels = '{service="shop",release="1"}'
    added = host.post("import", profile, time=START + 60, labels=labels).json()["samples"]
    host.post("import", "main;f 16\n", time=START, labels='{service="api"}')
    wait_until_shipped(host)
    expected = OLD | {("shop", "get_[j]"): 2 + added, ("api", "main", "f"): 1 + 16}
    assert everything(reader) == expected
    assert reader.get("series", focus="^f$", **WINDOW).json()["samples"] == 1 + 4 + 16
    assert reader.get("releases").json()["releases"][0]["samples"] == 2 + added
    assert [host["host"] for host in reader.get("hosts").json()["hosts"]] == ["new", "old"]
    # Hosts that have not upgraded go on shipping only while they find this.
    assert fleet.servers[0].number(f"SELECT version FROM {fleet.database}.schema_version") == 1


def test_an_upgraded_host_expires_the_old_tables_too(fleet):
    fleet.age(["records", "samples", "stacks", "frames"], ["retained"])
    fleet.host("new")
    wait_for(lambda: not fleet.count("frames"), "the old partitions to go")
    assert everything(fleet.reader()) == {}
