"""Imports as a user manages them: retried, listed and deleted."""

import json
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from harness.programs import SMOLDER, smolder, wait_for

TEXT = "main;work 99\n"
HOUR_AGO = int(time.time()) - 3600


def total(daemon, **params):
    return daemon.get("profile", **{"from_": "29d"} | params).json()["total"]


def test_a_retry_stores_nothing(server):
    first = server.post("import", TEXT, time=HOUR_AGO, labels='{service="a"}').json()
    again = server.post("import", TEXT, labels='{service="a"}', time=HOUR_AGO).json()
    assert (first["repeated"], again["repeated"], again["id"]) == (False, True, first["id"])
    assert total(server) == 1e9

    first = server.post("import", TEXT, key="k1").json()
    server.stop()
    server.start()
    assert server.post("import", TEXT, key="k1").json() == first | {"repeated": True}
    assert total(server, to="now+1m") == 2e9


def test_what_differs_in_any_way_is_no_retry(server):
    server.post("import", TEXT, time=HOUR_AGO)
    server.post("import", TEXT, time=HOUR_AGO + 1)
    server.post("import", TEXT, time=HOUR_AGO, labels='{service="b"}')
    server.post("import", TEXT, time=HOUR_AGO, key="again")
    server.post("import", "main;rest 99\n", time=HOUR_AGO, key="again")
    server.post("import", TEXT, time="now-1m")
    server.post("import", TEXT, time="now-2m")
    assert total(server) == 7e9


@pytest.mark.parametrize("when", [{}, {"time": "now-1m"}], ids=str)
def test_a_retry_with_no_fixed_time_stores_nothing_but_a_later_import_does(server, when):
    first = server.post("import", TEXT, **when).json()
    assert server.post("import", TEXT, **when).json() == first | {"repeated": True}
    server.stop()
    with closing(sqlite3.connect(server.db)) as db, db:
        db.execute("UPDATE records SET start = start - 601e9 WHERE id = ?", (first["id"],))
    server.start()
    later = server.post("import", TEXT, **when).json()
    assert not later["repeated"]
    assert server.post("import", TEXT, **when).json() == later | {"repeated": True}


def test_a_pipe_can_be_sent_again(server):
    command = [SMOLDER, "import", "--server", server.url, "-"]
    said = [subprocess.check_output(command, input=TEXT, text=True) for _ in range(2)]
    assert ["already stored" in text for text in said] == [False, True]


def test_the_client_can_be_run_again(server, tmp_path):
    file = tmp_path / "cpu.folded"
    file.write_text(TEXT)
    command = ["import", "--server", server.url, "--time", "now-1h", file]
    assert "already" not in smolder(*command).stdout
    assert "already stored" in smolder(*command).stdout
    assert total(server) == 1e9
    smolder(*command, "--key", "once more")
    assert total(server) == 2e9


def test_a_deleted_import_leaves_every_answer(server, tmp_path):
    file = tmp_path / "oops.folded"
    file.write_text("main;oops 990\n")
    remote = ["--server", server.url]
    server.post("import", TEXT, time="now-3d", labels='{service="a",release="1"}')
    (before,) = server.get("releases").json()["releases"]
    smolder("import", *remote, "--time", "now-4d", "-s", "a", "-l", "release=1", file)
    smolder("import", *remote, "--time", "now-3d", "-s", "a", "-l", "release=2", file)
    wait_for(lambda: not server.get("status").json()["rollups_pending"], "the rollups")

    listed = json.loads(smolder("imports", *remote, "--json", "-n", 2).stdout)
    assert listed["more"]
    assert [(item["name"], item["labels"]["release"]) for item in listed["imports"]] == [
        ("oops.folded", "2"),
        ("oops.folded", "1"),
    ]
    assert listed["imports"][0]["kinds"] == [
        {"kind": "cpu", "unit": "ns", "total": 10e9, "samples": 990}
    ]
    newer, older = (item["id"] for item in listed["imports"])
    assert str(newer) in smolder("imports", *remote, "-m", '{release="2"}').stdout
    assert str(older) not in smolder("imports", *remote, "--from", "80h").stdout

    smolder("imports", *remote, "--delete", newer, "--delete", older)
    assert server.folded(from_="29d") == {("main", "work"): 1_000_000}
    wait_for(lambda: not server.get("status").json()["rollups_pending"], "the rollups")
    assert server.folded(from_="29d") == {("main", "work"): 1_000_000}
    assert server.get("releases").json()["releases"] == [before]
    assert "no import" in smolder("imports", *remote, "--delete", newer, status=1).stderr
    assert "already" not in smolder("import", *remote, "--time", "now-4d", file).stdout


def test_an_imports_capture_is_stored_once_and_deleted_with_it(server):
    script = "".join(
        f"app 1/1 {10 + i / 100:.6f}: 10000000 cpu-clock:\n\t1 work+0x1 (/app)\n\n"
        for i in range(3)
    )
    first = server.post("import", script, key="k").json()
    assert server.post("import", script, key="k").json()["capture"] == first["capture"]
    assert [item["id"] for item in server.get("captures").json()["captures"]] == [first["capture"]]
    server.get(f"imports/{first['id']}", method="DELETE")
    assert server.get("captures").json()["captures"] == []


def test_another_services_long_import_leaves_the_step_alone(server):
    day_ago = HOUR_AGO // 3600 * 3600 - 86400
    window = {"from_": day_ago, "to": day_ago + 3600}
    server.post("import", TEXT, time=day_ago + 60, duration="10s", labels='{service="a"}')
    server.post("import", TEXT, time=day_ago + 60, duration="1m", labels='{service="b"}')
    wait_for(lambda: not server.get("status").json()["rollups_pending"], "the rollups")
    for to in (day_ago + 300, day_ago + 3600):
        steps = [
            server.get("series", match=f'{{service="{name}"}}', **window | {"to": to}).json()[
                "step"
            ]
            for name in "ab"
        ]
        assert steps[0] <= 30
        assert steps[1] == 60


def test_a_window_inside_an_import_gets_it_and_a_series_counts_it_once(server):
    start = HOUR_AGO // 60 * 60 + 50
    server.post("import", TEXT, time=start, duration="20s")
    reply = server.get("profile", from_=start + 8, to=start + 9).json()
    assert (reply["total"], reply["from"], reply["to"]) == (1e9, start, start + 20)
    assert server.get("series", from_=start - 5, to=start + 600).json()["total"] == 1e9
