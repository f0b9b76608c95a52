"""Pushes travel to a fleet, in every tier, and count once beside a file of the same hour."""

import time

from harness.fleet import wait_until_shipped
from harness.programs import wait_for
from harness.pushes import HEAP_TYPES, pprof, totals


def test_pushes_to_two_hosts_are_summed_by_the_reader(fleet):
    start = int(time.time()) // 86400 * 86400 - 86400 + 3600
    sizes = {fleet.host("a"): 1000, fleet.host("b"): 500}
    for host, size in sizes.items():
        for step in range(8):
            profile = pprof(HEAP_TYPES, [("main;keep", [1, 10, 1, size])], duration=60)
            at = start + 60 * step
            host.post("/ingest", profile, name="shop", from_=at, until=at + 60)
        file = {"kind": "alloc_space", "unit": "bytes", "labels": '{service="shop"}'}
        host.post("import", "main;file 7\n", time=start, **file)
    for host in sizes:
        wait_for(lambda host=host: not host.get("status").json()["rollups_pending"], "rollups")
        wait_until_shipped(host)
    assert fleet.count("records_2", "imported = 2 AND step = 300") >= 4
    reader = fleet.reader()
    whole = totals(reader, "shop", from_="3d")
    assert (whole["alloc_space"], whole["inuse_space"]) == (2 * 87, 1500)
    assert totals(reader, "shop", from_=start + 120, to=start + 420)["alloc_space"] == 2 * 50
    assert reader.folded(kind="inuse_space", from_="3d") == {("main", "keep"): 1500}
