"""What hosts send reaches the fleet once, whatever fails on the way."""

import signal
import socket
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, closing

import pytest

from harness import clickhouse
from harness.fleet import TRICKLE, Fleet, shipping, wait_for_records, wait_until_shipped
from harness.losses import losses
from harness.programs import smolder, wait_for
from harness.relay import Relay
from harness.scope import Scope
from harness.service import run_smolderd, scrape, sole_message


def test_a_killed_shard_a_killed_daemon_and_resends_lose_nothing_and_double_nothing(fleet):
    first, second = fleet.servers
    relay = fleet.enter_context(Relay(first))
    hosts = []
    for name, url in {"a": relay.url, "b": first.url, "c": second.url}.items():
        scope = fleet.enter_context(Scope())
        scope.start(*TRICKLE)
        flags = ["--cgroup", scope.path, "--bucket", "1s", "--frequency", 499]
        hosts.append(fleet.host(name, *flags, url=url))
    reader = fleet.reader(url=first.url)
    for host in hosts:
        wait_for_records(host, 2)

    second.kill()
    for host in hosts:
        host.post("import", "late;import 7\n", time="now-5m", labels='{service="file"}')
    for host in hosts:
        wait_for(lambda host=host: shipping(host)["behind"] >= 3, "a backlog")
    refused = reader.request("top")
    assert refused.status == 503 and "ClickHouse" in refused.json()["error"]
    assert "reading the fleet is failing" in reader.get("status").text
    wait_for(lambda: scrape(hosts[2])["ship_lag_seconds"] > 1, "the lag to show")
    assert scrape(hosts[2])["ship_failures_total"] > 0
    assert "records behind" in smolder("status", "--server", hosts[2].url).stdout
    assert hosts[2].get("status").json()["buckets"]["dropped"] == 0
    hosts[1].stop(signal.SIGKILL)
    hosts[1].start()
    second.start()

    for host in hosts:
        wait_for_records(host, 4)
    wait_for(lambda: relay.lost >= 2, "acknowledgements to be lost")
    relay.losing = False
    window = {"from_": "now-1h", "to": int(time.time()), "kind": "wall"}
    for host in hosts:
        host.settle()
        wait_until_shipped(host)
    for value in ("ns", "samples"):
        own = [host.folded(value=value, group_by="host,service", **window) for host in hosts]
        assert all(len(stacks) > 3 for stacks in own)
        assert reader.folded(value=value, group_by="host,service", **window) == sum(own, Counter())
    totals = [host.get("top", **window).json()["total"] for host in hosts]
    assert reader.get("top", **window).json()["total"] == sum(totals)
    assert "reading the fleet is failing" not in reader.get("status").text
    assert [host["host"] for host in reader.get("hosts").json()["hosts"]] == ["a", "b", "c"]


def test_a_store_that_is_sent_twice_counts_once(fleet):
    host, reader = fleet.host("a"), fleet.reader()
    host.post("import", "a;b 5\n")
    wait_until_shipped(host)
    host.stop()
    for server in fleet.servers:
        server.sql("SYSTEM STOP MERGES")
        fleet.callback(server.sql, "SYSTEM START MERGES")
        server.sql(f"TRUNCATE TABLE {fleet.database}.hosts_2_local")
    host.start()
    wait_until_shipped(host)
    assert fleet.count("samples_2", "step = 0") == 2
    assert reader.folded(value="samples") == {("a", "b"): 5}


def test_one_server_that_lost_its_database_is_sent_everything_again(shards, tmp_path):
    with Fleet(shards[:1], tmp_path) as fleet:
        reader = fleet.reader()
        assert reader.folded() == {}
        host = fleet.host("a")
        host.post("import", "a;b 5\n")
        wait_until_shipped(host)
        shards[0].sql(f"DROP DATABASE {fleet.database}")
        host.post("import", "a;c 7\n")
        wait_until_shipped(host)
        assert reader.folded(value="samples") == {("a", "b"): 5, ("a", "c"): 7}


def test_a_shard_that_lost_its_disk_takes_nothing_of_other_shards_hosts_with_it(fleet):
    first, second = fleet.servers
    hosts, before = {}, 0
    # A store's shard is as random as its UUID, so go on until each has one.
    while len(hosts) < 2:
        host = fleet.host(f"h{time.monotonic_ns()}")
        host.post("import", "".join(f"main;f{i} 1\n" for i in range(20)))
        wait_until_shipped(host)
        host.stop()
        after = first.number(f"SELECT count() FROM {fleet.database}.records_2_local")
        hosts.setdefault(first if after > before else second, []).append(host)
        before = after
    second.sql(f"DROP DATABASE {fleet.database}")
    hosts[second][0].start()
    wait_until_shipped(hosts[second][0])
    expected = {("main", f"f{i}"): len(hosts[first]) + 1 for i in range(20)}
    assert fleet.reader().folded(value="samples") == expected


def test_what_was_gathered_is_sent_at_shutdown(fleet):
    host = fleet.host("a", "--ship-interval", "1h")
    wait_until_shipped(host)
    host.post("import", "a;b 5\n")
    assert shipping(host)["behind"] > 0
    assert host.stop() == 0
    assert fleet.reader().folded(value="samples") == {("a", "b"): 5}


def test_a_server_that_never_answers_holds_up_neither_sampling_nor_queries(scope, start_daemon):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"http://127.0.0.1:{mute.getsockname()[1]}"
        scope.start(*TRICKLE)
        host = start_daemon("--cgroup", scope.path, "--bucket", "1s", "--ship-to", url)
        wait_for(lambda: shipping(host)["behind"] >= 2, "buckets to be stored")
        assert host.get("top", kind="wall").json()["total"] > 0
        assert shipping(host)["last_success"] is None


def test_tables_of_a_later_release_are_left_alone(fleet):
    for server in fleet.servers:
        server.sql(f"CREATE DATABASE {fleet.database}")
        server.sql(f"CREATE VIEW {fleet.database}.schema_version AS SELECT 99 AS version")
    host = fleet.host("a")
    assert "version 99" in wait_for(lambda: shipping(host)["error"], "the refusal")
    assert "upgrade" in fleet.reader().request("top").json()["hint"]
    assert fleet.servers[0].sql(f"SHOW TABLES FROM {fleet.database}") == [["schema_version"]]


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """A server, its HTTPS address, and the certificate to trust."""
    folder = tmp_path_factory.mktemp("secure")
    cert, key = folder / "cert.pem", folder / "key.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    with ExitStack() as stack:
        port = clickhouse.reserve_port(stack)
        config = f"""<https_port>{port}</https_port><openSSL><server>
            <certificateFile>{cert}</certificateFile><privateKeyFile>{key}</privateKeyFile>
            <verificationMode>none</verificationMode></server></openSSL>"""
        servers = stack.enter_context(clickhouse.running(folder, extra=config))
        yield servers, f"https://127.0.0.1:{port}", cert


def credentials(folder, user, password=clickhouse.PASSWORD):
    path = folder / user
    path.write_text(f"{user}:{password}\n")
    return "--clickhouse-credentials", path


def test_tls_with_an_account_that_ships_and_one_that_only_reads(secure, tmp_path):
    servers, url, cert = secure
    flags = ["--clickhouse-ca", cert]
    with Fleet(servers, tmp_path) as fleet:
        host = fleet.host("a", *flags, *credentials(tmp_path, "shipper"), url=url)
        host.post("import", "a;b 5\n")
        wait_until_shipped(host)
        reader = fleet.reader(*flags, *credentials(tmp_path, "reader"), url=url)
        assert reader.folded(value="samples") == {("a", "b"): 5}


def test_a_refusal_names_its_remedy_and_never_the_password(secure, tmp_path):
    servers, url, cert = secure
    with Fleet(servers, tmp_path) as fleet:
        wrong = credentials(tmp_path, "shipper", "hunter2")
        for remedy, host in {
            "--clickhouse-ca": fleet.host("a", url=url.replace("//", "//u:hunter2@")),
            "--clickhouse-credentials": fleet.host("b", "--clickhouse-ca", cert, *wrong, url=url),
            "--clickhouse-node": fleet.host("c", "--clickhouse-cluster", clickhouse.CLUSTER),
        }.items():
            wait_for(lambda host=host: shipping(host)["error"], "the refusal")
            status = host.get("status")
            assert remedy in " ".join(status.json()["warnings"])
            assert "hunter2" not in status.text + host.log


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--ship-to", "127.0.0.1:9000"], "HTTP port"),
        (["--clickhouse-database", "a`b"], "only letters"),
        (["--clickhouse-node", "http://127.0.0.1:1"], "needs --clickhouse-cluster"),
    ],
)
def test_a_bad_flag_is_named(tmp_path, flags, words):
    assert words in sole_message(run_smolderd("--db", tmp_path / "db", *flags), 2)


@pytest.mark.parametrize("flag", ["--clickhouse-credentials", "--clickhouse-ca"])
def test_a_missing_file_stops_the_start(tmp_path, flag):
    flags = ["--db", tmp_path / "db", "--fleet", "http://127.0.0.1:1", flag, tmp_path / "none"]
    assert flag in sole_message(run_smolderd(*flags), 1)


def test_a_damaged_record_is_not_shipped_and_that_is_told(fleet):
    with fleet.unshipped("a") as host:
        first, _ = (host.post("import", f"main;f {count}\n").json()["id"] for count in (20, 30))
    with closing(sqlite3.connect(host.db)) as db, db:
        db.execute("UPDATE bodies SET stacks = zeroblob(8) WHERE id = ?", (first,))
    host = fleet.host("a")
    wait_until_shipped(host)
    assert losses(host)["not_shipped"] >= 1
