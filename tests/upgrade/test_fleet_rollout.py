"""A fleet that the last release wrote, while its hosts upgrade one by one.

`make test-fleet-rollout` builds that release, and names its daemon in $RELEASED_SMOLDERD.
"""

import os
import shutil
import time
from collections import Counter

import pytest

from harness import clickhouse
from harness.fleet import TRICKLE, Fleet, shipping, wait_for_records, wait_until_shipped
from harness.programs import SMOLDERD, wait_for
from harness.scope import Scope

DAY = 86400
TABLES = ("records", "samples", "stacks", "frames")


@pytest.fixture(params=[1, 2], ids=["one server", "two shards"])
def fleet(request, tmp_path):
    with (
        clickhouse.running(tmp_path / "clickhouse", request.param) as servers,
        Fleet(servers, tmp_path) as made,
    ):
        yield made


def expect_the_sum_of_the_hosts(reader, hosts):
    for host in hosts:
        wait_for(lambda host=host: host.folded(match='{service!="shop"}'), "samples")
        wait_for_records(host, 2)
    window = {"from_": "now-5d", "to": int(time.time())}
    for host in hosts:
        host.settle()
        wait_until_shipped(host)
    for selection in (
        {"match": '{service="shop"}'},
        {"match": '{service!="shop"}', "kind": "wall"},
    ):
        query = {"group_by": "host,service", "value": "samples", **window, **selection}
        own = [host.folded(**query) for host in hosts]
        assert all(own) and reader.folded(**query) == sum(own, Counter())
    releases = [host.get("releases", service="shop").json()["releases"][0] for host in hosts]
    (release,) = reader.get("releases", service="shop").json()["releases"]
    assert release["samples"] == sum(own["samples"] for own in releases)
    listed = reader.get("hosts").json()["hosts"]
    assert [(host["host"], host["store"]) for host in listed] == [
        (name, host.get("status").json()["store"]["uuid"])
        for name, host in zip("ab", hosts, strict=True)
    ]


def test_nothing_is_lost_or_doubled_at_any_step_of_a_rollout(fleet):
    hosts, imports = [], iter(range(1, 100))

    def import_on_each_host():
        for host in hosts:
            number = next(imports)
            labels = f'{{service="shop",release="1",host="{host.db.parent.name}"}}'
            at = (int(time.time()) // DAY - 2) * DAY + 60 * number
            host.post("import", f"main;f{number % 3} {number}\n", time=at, labels=labels)

    for name in "ab":
        scope = fleet.enter_context(Scope())
        scope.start(*TRICKLE)
        flags = ["--cgroup", scope.path, "--bucket", "1s", "--frequency", 499]
        hosts.append(fleet.host(name, *flags, program=os.environ["RELEASED_SMOLDERD"]))
    reader = fleet.reader()
    import_on_each_host()
    expect_the_sum_of_the_hosts(reader, hosts)
    for host in hosts:
        assert host.stop() == 0
        host.program = SMOLDERD
        host.start()
        import_on_each_host()
        expect_the_sum_of_the_hosts(reader, hosts)
        assert all(shipping(host)["failures"] == 0 for host in hosts)

    # The old tables' last buckets have no rollup there, and must outlive their partition.
    fleet.age(TABLES)
    hosts[0].stop()
    hosts[0].start()
    wait_for(lambda: not fleet.count("frames", "expires < today()"), "the old tables to expire")
    expect_the_sum_of_the_hosts(reader, hosts)


def test_clones_that_shared_a_uuid_part_at_the_upgrade_and_keep_their_past(fleet):
    released = os.environ["RELEASED_SMOLDERD"]
    fleet.host("a", program=released).stop()
    shutil.copytree(fleet.folder / "a", fleet.folder / "b")
    hosts, reader = [fleet.host(name, program=released) for name in "ab"], fleet.reader()
    at = (int(time.time()) // DAY - 2) * DAY

    def import_on_each_host(when):
        for number, host in enumerate(hosts):
            host.post("import", f"{when}{number} 1\n", time=at + 60 * number)
            wait_for(lambda host=host: not host.get("status").json()["rollups_pending"], "rollups")
            wait_until_shipped(host)

    import_on_each_host("before")
    for host in hosts:
        host.stop()
        host.program = SMOLDERD
        host.start()
        wait_until_shipped(host)
    import_on_each_host("after")
    expected = {(f"{when}{number}",): 1 for when in ("before", "after") for number in (0, 1)}
    assert reader.folded(from_=at, to=at + DAY, value="samples") == expected
    assert len({host.get("status").json()["store"]["uuid"] for host in hosts}) == 2
    assert [host["host"] for host in reader.get("hosts").json()["hosts"]] == ["a", "b"]
