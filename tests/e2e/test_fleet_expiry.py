"""Old partitions leave the fleet, whatever their size, and a failure to drop them shows."""

import time

from harness import clickhouse
from harness.daemon import Reply
from harness.fleet import Fleet, shipping, wait_until_shipped, write_history
from harness.programs import smolder, wait_for
from harness.relay import Relay
from harness.service import scrape

TABLES = ("records_2", "samples_2", "stacks_2", "frames_2")


def ship_a_lost_hosts_bucket(fleet):
    write_history(fleet.folder / "lost", [(int(time.time()) - 1, "lost", "x", "f", 5)])
    lost = fleet.host("lost")
    wait_until_shipped(lost)
    lost.stop()


def overdue(fleet):
    return [table for table in TABLES if fleet.count(table, "expires < today()")]


def test_partitions_expire_but_a_lost_hosts_last_buckets_stay_for_the_retention(fleet):
    ship_a_lost_hosts_bucket(fleet)
    reader = fleet.reader()
    for columns, expected in (((), {("main", "f"): 5}), (("retained",), {})):
        fleet.age(TABLES, columns)
        assert overdue(fleet) == list(TABLES)
        other = fleet.host("other")
        wait_for(lambda: not overdue(fleet), "the partitions to go")
        other.stop()
        assert reader.folded(value="samples") == expected


def test_a_partition_over_the_servers_limit_for_drops_goes_too(tmp_path):
    limit = "<max_partition_size_to_drop>1</max_partition_size_to_drop>"
    with (
        clickhouse.running(tmp_path / "clickhouse", extra=limit) as servers,
        Fleet(servers, tmp_path) as fleet,
    ):
        ship_a_lost_hosts_bucket(fleet)
        fleet.age(TABLES, ["retained"], keep=True)
        drop = f"ALTER TABLE {fleet.database}.frames_2 DROP PARTITION '{fleet.past_day}'"
        assert "Code: 359" in servers[0].request("/", drop).text
        other = fleet.host("other")
        wait_for(lambda: not overdue(fleet), "the partitions to go")
        assert shipping(other)["expiry_failures"] == 0
        assert fleet.reader().folded(value="samples") == {("main", "f"): 5}


def refusal(code, words):
    return Reply(500, None, f"Code: {code}. DB::Exception: {words}".encode())


class Recent(Relay):
    """Stands in for a cluster of 25.7. Its shards each run an INSERT SELECT by themselves, where
    the attached table is missing, unless a setting that older servers lack says otherwise."""

    SETTING = "parallel_distributed_insert_select"

    def answer(self, path, headers, body):
        if b"system.settings" in body and self.SETTING.encode() in body:
            return Reply(200, None, (1).to_bytes(8, "little"))
        if "INSERT" in path and "orphans" in path and f"&{self.SETTING}=0" not in path:
            return refusal(60, "Unknown table orphans")
        return super().answer(path.replace(f"&{self.SETTING}=0", ""), headers, body)


def test_orphans_move_on_a_cluster_that_would_leave_that_to_its_shards(shards, tmp_path):
    with Fleet(shards[:1], tmp_path) as fleet, Recent(shards[0], losing=False) as relay:
        ship_a_lost_hosts_bucket(fleet)
        fleet.age(TABLES)
        fleet.host("other", url=relay.url)
        wait_for(lambda: not overdue(fleet), "the partitions to go")
        assert fleet.reader().folded(value="samples") == {("main", "f"): 5}


class Stingy(Relay):
    def answer(self, path, headers, body):
        if b"samples_2 DROP PARTITION" in body:
            return refusal(497, "Not enough privileges")
        return super().answer(path, headers, body)


def test_a_table_that_cannot_expire_is_reported_and_holds_up_no_other(shards, tmp_path):
    with Fleet(shards[:1], tmp_path) as fleet, Stingy(shards[0], losing=False) as relay:
        ship_a_lost_hosts_bucket(fleet)
        fleet.age(TABLES, ["retained"])
        host = fleet.host("other", url=relay.url)
        assert "samples_2" in wait_for(lambda: shipping(host)["expiry_error"], "the failure")
        assert overdue(fleet) == ["samples_2"]
        assert scrape(host)["ship_expiry_failures_total"] == 1
        assert "expiry in the fleet is failing" in smolder("status", "--server", host.url).stdout
        host.post("import", "a 1\n")
        wait_until_shipped(host)
