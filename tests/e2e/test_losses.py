"""Real losses, and what the status, the client, the log and queries say of them."""

import json
import os
import secrets
import signal
import sqlite3
import time
from contextlib import closing

from harness.fleet import write_history
from harness.losses import losses
from harness.programs import smolder, wait_for, workload
from harness.service import burner, collector_pid, scrape


def junk(count):
    return [secrets.token_hex(50) for _ in range(count)]


def test_a_paused_collectors_time_is_spread_and_its_losses_listed(scope, start_daemon):
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "1s", "--frequency", 999)
    scope.start(*burner(600))
    program = workload("many_stacks.c")
    scope.run(program, 10, 900, 0)
    daemon.settle()
    assert losses(daemon) == {}
    os.kill(collector_pid(daemon), signal.SIGSTOP)
    stopped = int(time.time()) + 1
    try:
        scope.run(program, 600, 900, 0)
        for _ in range(20):
            scope.run("sleep", 0.05)
        time.sleep(max(stopped + 4.2 - time.time(), 0))
    finally:
        os.kill(collector_pid(daemon), signal.SIGCONT)
    daemon.settle()

    reply = daemon.get("series", from_=stopped, to=stopped + 4, step="1s").json()
    values = reply["series"][0]["values"]
    assert len(values) == 4
    assert min(values) > 0.7 * max(values) > 0
    assert (reply["coverage"]["paused_seconds"], reply["coverage"]["gaps"]) == (4, [])
    assert "paused" not in reply["coverage"]["lost"]
    found = losses(daemon)
    status = daemon.get("status").json()
    assert found["paused"] >= 4
    assert found["ring_full"] == status["sampling"]["lost"]["ring_full"] > 0
    assert found["offcpu_ring_full"] == status["offcpu"]["lost"]["ring_full"] > 0
    assert daemon.get("top").json()["samples"] >= status["sampling"]["stored"]


def test_junk_imports_evict_no_collected_data_and_the_eviction_is_told(scope, start_daemon):
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "1s", "--max-size", "4M")
    scope.run(*burner(0.5))
    daemon.settle()
    collected = {"to": daemon.get("status").json()["last_bucket_end"], "match": '{service!="junk"}'}
    before = daemon.folded(**collected)
    warnings = []
    for _ in range(60):
        text = "".join(f"main;{name} 1\n" for name in junk(500))
        warnings += daemon.post("import", text, labels='{service="junk"}').json()["warnings"]

    assert daemon.folded(**collected) == before != {}
    kept = daemon.get("imports").json()["imports"]
    assert losses(daemon) == {"evicted_imports": 60 - len(kept)}
    assert any("size cap" in warning for warning in warnings)
    assert any("evicted imports" in text for text in daemon.get("status").json()["warnings"])
    assert scrape(daemon)['store_last_eviction_timestamp_seconds{cause="evicted_imports"}'] > 0
    wait_for(lambda: "evicted imports" in daemon.log, "the log to tell of it")


def test_evicted_history_is_told(start_daemon, tmp_path):
    start = int(time.time()) // 3600 * 3600 - 6 * 3600
    starts = [at for at in range(start, start + 4 * 3600, 600) for _ in range(1500)]
    buckets = zip(starts, junk(len(starts)), strict=True)
    write_history(tmp_path / "daemon-0", [(at, "h", "api", name[:31], 10) for at, name in buckets])
    daemon = start_daemon("--no-collect", "--max-size", "1M")
    wait_for(lambda: "evicted_history" in losses(daemon), "the cap to be enforced")
    daemon.stop()
    reply = json.loads(smolder("top", "--db", daemon.db, "--from", start, "--json").stdout)
    assert reply["total"] < len(starts) * 10e6


def test_evicted_captures_and_pushes_are_told(start_daemon):
    daemon = start_daemon("--no-collect", "--max-size", "1M")
    for _ in range(20):
        samples = (
            f"app 1/1 {10 + i / 100:.6f}: 10000000 cpu-clock:\n\t1 {name}+0x1 (/app)\n\n"
            for i, name in enumerate(junk(300))
        )
        daemon.post("import", "".join(samples))
        daemon.post("/ingest", "".join(f"main;{name} 1\n" for name in junk(600)), name="junk")
    found = losses(daemon)
    assert found["evicted_pushes"] > 0
    assert 0 < found["evicted_captures"] <= 20 - len(daemon.get("captures").json()["captures"])


def test_buckets_and_pushes_that_the_store_refuses_for_a_while_are_not_lost(scope, start_daemon):
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "1s")
    scope.start("sleep", 600)
    with closing(sqlite3.connect(daemon.db, timeout=60, isolation_level=None)) as db:
        db.execute(
            "CREATE TRIGGER no BEFORE INSERT ON records BEGIN SELECT RAISE(ABORT, 'no'); END"
        )
        daemon.request("/ingest", "main;work 1\n", name="api")
        wait_for(lambda: "keeping buckets in memory" in daemon.log, "the refusal")
        db.execute("DROP TRIGGER no")
    daemon.settle()
    pushed = {"match": '{service="api"}'}
    wait_for(lambda: daemon.get("top", **pushed).json()["samples"] == 1, "the push")
    assert losses(daemon) == {}


def test_a_wrong_checksum_costs_one_import_and_is_listed(server):
    ids = [
        server.post("import", f"main;f{n} {n}\n", time=f"now-{n}s").json()["id"] for n in (20, 30)
    ]
    server.stop()
    with closing(sqlite3.connect(server.db)) as db, db:
        db.execute(
            "UPDATE bodies SET stacks = zeroblob(8) WHERE id >= ? OR id = ?", (ids[1] + 1, ids[0])
        )
    server.start()

    reply = server.get("top", to="now+1m", from_="now-5m").json()
    assert (reply["samples"], reply["coverage"]["lost"]) == (30, {"damaged": 20})
    assert losses(server)["damaged"] >= 1


def test_damaged_labels_cost_no_samples_and_a_query_that_misses_them_says_so(server):
    for service, count in (("api", 20), ("web", 30)):
        server.post("import", f"main;f {count}\n", time="now-1m", labels=f'{{service="{service}"}}')
    server.stop()
    with closing(sqlite3.connect(server.db)) as db, db:
        db.execute("UPDATE sets SET labels = zeroblob(9) WHERE instr(labels, CAST('api' AS BLOB))")
    server.start()

    assert server.get("top").json()["samples"] == 50
    assert server.get("top", match='{service="[damaged]"}').json()["samples"] == 20
    missing = server.get("top", match='{service="api"}').json()
    assert (missing["samples"], missing["coverage"]["lost"]) == (0, {"damaged": 20})
