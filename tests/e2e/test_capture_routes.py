"""Starting, listing and exporting captures over HTTP."""

import json
import signal

import pytest

from harness import folded
from harness.programs import wait_for
from harness.service import burner

FORMATS = ["json", "folded", "svg", "html", "pprof", "speedscope", "cpuprofile", "grafana"]

# Three samples of 1 ms each, in the order a, b, a.
TIMED_FILE = json.dumps(
    {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "shared": {"frames": [{"name": "a"}, {"name": "b"}]},
        "profiles": [
            {
                "type": "evented",
                "name": "thread",
                "unit": "milliseconds",
                "startValue": 0,
                "endValue": 3,
                "events": [
                    {"type": kind, "frame": frame, "at": at + (kind == "C")}
                    for at, frame in enumerate([0, 1, 0])
                    for kind in "OC"
                ],
            }
        ],
    }
)


def finished(daemon, capture_id):
    def ask():
        reply = daemon.request(f"captures/{capture_id}")
        return reply.status != 202 and reply

    return wait_for(ask, "the capture to end")


def listed(daemon):
    return {capture["id"]: capture for capture in daemon.get("captures").json()["captures"]}


def test_a_capture_is_recorded_listed_and_exported(profiler, scope):
    busy, asleep = scope.start(*burner(600)), scope.start("sleep", 600)
    order = {"pid": [busy.pid, asleep.pid], "seconds": 1, "frequency": 499}
    profiler.settle()
    started = profiler.post("captures", json.dumps(order))
    assert (started.status, started.json()["state"]) == (202, "recording")
    capture_id = started.json()["id"]

    capture = finished(profiler, capture_id).json()
    assert (capture["state"], capture["frequency"]) == ("done", 499)
    assert {thread["pid"] for thread in capture["threads"]} == {busy.pid, asleep.pid}
    samples = [
        pair
        for thread in capture["threads"]
        for pair in zip(thread["duration"], thread["wait"], strict=True)
    ]
    assert listed(profiler)[capture_id]["samples"] == len(samples)

    def exported(**params):
        return profiler.get(f"captures/{capture_id}", **params)

    for kind, waits in [("cpu", {False}), ("offcpu", {True}), ("wall", {False, True})]:
        expected = sum(duration for duration, wait in samples if bool(wait) in waits)
        text = exported(format="folded", value="ns", kind=kind).text
        assert folded.total(folded.parse(text)) == expected > 0
    assert len({exported(format=name).body for name in FORMATS}) == len(FORMATS)


def test_a_capture_of_a_missing_process_fails_with_the_reason(profiler, scope):
    gone = scope.start("true")
    gone.wait()
    capture_id = profiler.post("captures", pid=gone.pid, seconds=1).json()["id"]
    reply = finished(profiler, capture_id)
    assert reply.status == 410 and str(gone.pid) in reply.json()["error"]
    assert listed(profiler)[capture_id]["state"] == "failed"


def test_a_capture_that_a_crash_cut_short_has_failed(profiler, scope):
    asleep = scope.start("sleep", 600)
    profiler.settle()
    capture_id = profiler.post("captures", pid=asleep.pid, seconds=60).json()["id"]
    assert profiler.request(f"captures/{capture_id}").status == 202
    profiler.stop(signal.SIGKILL)
    profiler.start()
    assert profiler.request(f"captures/{capture_id}").status == 410


def test_a_bad_order_is_named(server):
    for body, params, words in [
        ("", {}, "'pid' is missing"),
        ("", {"pid": "12,x"}, "bad 'pid'"),
        ("", {"pid": list(range(1, 66))}, "at most 64"),
        ("", {"pid": 1, "seconds": 61}, "bad 'seconds'"),
        ('{"pid": 1, "frequency": 1000}', {}, "bad 'frequency'"),
        ('{"pid": 1, "second": 5}', {}, "did you mean 'seconds'"),
        ('{"pid": 1, "seconds": 5}', {"seconds": 6}, "given twice"),
        ("pid=1", {}, "not a JSON object"),
    ]:
        reply = server.request("captures", body, **params)
        assert reply.status == 400 and words in reply.text, reply.text
    assert listed(server) == {}
    assert server.request("captures/7").status == 404
    assert server.request("captures/latest").status == 400


def test_an_imported_capture_keeps_its_order_and_expires(start_daemon):
    daemon = start_daemon("--no-collect")
    capture_id = daemon.post("import", TIMED_FILE, labels='{service="x"}').json()["capture"]
    capture = daemon.get(f"captures/{capture_id}").json()
    (thread,) = capture["threads"]
    frames = [capture["frames"][capture["nodes"]["frame"][node]] for node in thread["node"]]
    assert [frame["name"] for frame in frames] == ["a", "b", "a"]
    assert thread["duration"] == pytest.approx([1e6] * 3)
    assert listed(daemon)[capture_id]["labels"] == {"service": "x"}

    daemon.stop()
    daemon.flags += ["--retention", "1s"]
    daemon.start()
    wait_for(lambda: listed(daemon) == {}, "the capture to expire")
    assert daemon.request(f"captures/{capture_id}").status == 404
