"""Pyroscope's two ways in, with requests shaped as each of its SDKs shapes them."""

import base64
import gzip
import json
import sys
import time

import pytest

from harness.programs import smolder
from harness.pushes import (
    HEAP_TYPES,
    PUSH,
    form,
    pprof,
    push_request,
    totals,
    wait_until_stored,
)
from harness.service import scrape

T = None
JSON = {"Content-Type": "application/json"}
CPU = "samples/count cpu/nanoseconds"
GO_HEAP_CONFIG = json.dumps(
    {
        "alloc_objects": {"units": "objects"},
        "alloc_space": {"units": "bytes"},
        "inuse_objects": {"units": "objects", "aggregation": "average"},
        "inuse_space": {"units": "bytes", "aggregation": "average"},
    }
)


@pytest.fixture(autouse=True)
def five_minutes_ago():
    """Within the default window, however long ago the tests were collected."""
    global T
    T = int(time.time()) // 60 * 60 - 300


def ingest(daemon, name, start=None, length=15, **more):
    start = T if start is None else start
    return daemon.post("/ingest", name=name, from_=start, until=start + length, **more).json()


def heap(allocated, in_use, **more):
    return pprof(
        HEAP_TYPES, [("main;keep", [allocated // 100, allocated, in_use // 100, in_use])], **more
    )


def cpu(seconds, **more):
    return pprof(CPU, [("main;work", [seconds * 100, seconds * 10**9])], period=10**7, **more)


def values(daemon, label, **params):
    return sorted(daemon.get(f"labels/{label}/values", **params).json()["values"])


def test_gos_sdk_gives_a_kind_for_each_type(server):
    name = "shop{__session_id__=77e4,env=prod,otel.scope.name=com.grafana.pyroscope/go}"

    def send(start, profile, config):
        times = {"from_": start * 10**9 + 1234, "until": (start + 15) * 10**9 + 5678}
        parts = form(profile=profile, sample_type_config=config)
        server.post("/ingest", name=name, spyName="gospy", units="", **times, **parts)

    send(T, heap(5000, 1000), GO_HEAP_CONFIG)
    send(T + 15, heap(7000, 3000), GO_HEAP_CONFIG)
    send(T, cpu(3), "")
    for family, delay in ("mutex", 400), ("block", 900):
        config = {
            "contentions": {"display-name": f"{family}_count"},
            "delay": {"display-name": f"{family}_duration"},
        }
        profile = pprof("contentions/count delay/nanoseconds", [("main;lock", [2, delay])])
        send(T, profile, json.dumps(config))
    assert totals(server, "shop") == {
        "cpu": 3e9,
        "alloc_space": 12000,
        "alloc_objects": 120,
        "inuse_space": 2000,
        "inuse_objects": 20,
        "mutex_count": 2,
        "mutex_duration": 400,
        "block_count": 2,
        "block_duration": 900,
    }
    assert values(server, "otel_scope_name") == ["com.grafana.pyroscope/go"]
    lines = server.get("function", name="keep", kind="inuse_space").json()["lines"]
    assert [(line["file"], line["line"]) for line in lines] == [("shop/main.go", 14)]
    assert server.get("imports").json()["imports"] == []
    assert "shop" in smolder("status", "--server", server.url).stdout


def test_a_previous_profile_is_taken_from_cumulative_types(server):
    config = json.dumps(
        {"alloc_space": {"cumulative": True}, "alloc_objects": {"cumulative": True}}
    )
    parts = form(profile=heap(9000, 500), prev_profile=heap(2000, 700), sample_type_config=config)
    ingest(server, "old", **parts)
    found = totals(server, "old")
    assert (found["alloc_space"], found["inuse_space"]) == (7000, 500)


def test_running_totals_become_flows_across_both_sides_restarts(server):
    def send(step, allocated):
        profile = pprof(
            "alloc_space/bytes", [("main;keep", [allocated])], start=T + 15 * step, program="/shop"
        )
        server.post(PUSH, **push_request(({"__name__": "memory", "service_name": "go"}, profile)))

    for step, allocated in enumerate([10**9, 10**9 + 300, 10**9 + 300, 50, 90]):
        send(step, allocated)
    assert totals(server, "go") == {"alloc_space": 300 + 50 + 40}
    server.stop()
    server.start()
    send(5, 5000)
    send(6, 5007)
    assert totals(server, "go") == {"alloc_space": 390 + 7}


def test_what_alloy_has_made_a_delta_stays_as_it_is(server):
    labels = {"__name__": "memory", "__delta__": "false", "service_name": "go", "instance": "a:1"}
    other = labels | {"instance": "b:1"}
    a, b = heap(800, 100, program="/shop"), heap(600, 300, program="/shop")
    server.post(PUSH, **push_request((labels, a), (other, b)))
    found = totals(server, "go")
    assert (found["alloc_space"], found["inuse_space"]) == (1400, 400)


def test_rusts_sdk_gzips_its_request_and_a_retry_adds_nothing(server):
    request = push_request(({"service_name": "py"}, cpu(2, start=T, duration=10)))
    headers = request["headers"] | {"Content-Encoding": "gzip"}
    for _ in range(2):
        reply = server.post(PUSH, gzip.compress(request["body"]), headers=headers)
        assert (reply.body, reply.headers["Content-Type"]) == (b"", "application/proto")
    assert totals(server, "py", from_=T, to=T + 10) == {"cpu": 2e9}
    assert scrape(server)['pushes_total{outcome="repeated"}'] == 1


def test_dotnets_types_and_span_ids(server):
    samples = [("Main;Work", [10**7, 1], {"span_id": f"{i:016x}", "route": "/"}) for i in range(50)]
    profiles = [
        ("process_cpu", pprof("cpu/nanoseconds cpu_samples/count", samples, period=1)),
        ("gc", pprof("cpu/nanoseconds cpu_samples/count", [("GC", [7, 1])], period=1)),
        ("memory", pprof("alloc_samples/count alloc_size/bytes", [("Main", [3, 96])], file="App")),
    ]
    for family, profile in profiles:
        server.post(PUSH, **push_request(({"__name__": family, "service_name": "net"}, profile)))
    assert totals(server, "net") == {"cpu": 5e8, "gc_cpu": 7, "alloc_objects": 3, "alloc_space": 96}
    assert (values(server, "span_id"), values(server, "route")) == ([], ["/"])
    assert server.get("top").json()["samples"] <= 50


def test_connects_json_with_either_base64(server):
    for name, encode in ("a", base64.b64encode), ("b", base64.urlsafe_b64encode):
        text = encode(cpu(1)).decode().rstrip("=" * (name == "b"))
        series = {
            "labels": [{"name": "service_name", "value": name}],
            "samples": [{"rawProfile": text}],
        }
        assert server.post(PUSH, json.dumps({"series": [series]}), headers=JSON).json() == {}
        assert totals(server, name) == {"cpu": 1e9}


def test_the_formats_with_bare_numbers(server):
    bodies = {
        "folded": "foo;bar 2\nfoo;baz 1\n",
        "lines": "foo;bar\nfoo;baz\nfoo;bar\n",
        "trie": b"\0\0\1" + b"\6foo;ba\0\2" + b"\1r\2\0" + b"\1z\1\0",
        "tree": b"\0\0\1" + b"\3foo\0\2" + b"\3bar\2\0" + b"\3baz\1\0",
    }
    for name, body in bodies.items():
        ingest(server, f"{name}.cpu{{}}", body=body, format=name, sampleRate=50)
        stacks = server.folded(match=f'{{service="{name}"}}', value="us")
        assert stacks == {("foo", "bar"): 40000, ("foo", "baz"): 20000}
    ingest(server, "my.app.inuse_space", body="a 4096\n")
    ingest(server, "my.app", body="a 512\n", units="bytes")
    ingest(server, "my.app", body="a 100\n")
    assert totals(server, "my.app") == {"inuse_space": 4096, "alloc_space": 512, "cpu": 1e9}


def test_replicas_with_equal_labels_add_up_and_a_restart_does_not(server):
    for step in range(4):
        for offset, size in (0, 1000), (7, 200):
            ingest(server, "pair", T + 15 * step + offset, body=heap(0, size), spyName="nodespy")
    assert totals(server, "pair")["inuse_space"] == 1200
    # Go dates its first push back to a round time.
    for session, start, length in ("a", 0, 15), ("a", 15, 15), ("b", 20, 25), ("b", 45, 15):
        name = f"one{{__session_id__={session}}}"
        ingest(server, name, T + start, length, body=heap(0, 500), spyName="gospy")
    assert totals(server, "one")["inuse_space"] == 500


def test_a_burst_is_stored_whole_in_few_records_also_at_a_stop(server):
    for i in range(300):
        ingest(
            server,
            f"busy{{pod={i % 100}}}",
            T + i // 100 * 15,
            body=heap(100, 100 + i // 100 * 100),
        )
    wait_until_stored(server)
    assert server.get("status").json()["pushes"]["records"] < 80
    ingest(server, "last", body=cpu(1))
    server.stop()
    server.start()
    found = totals(server, "busy")
    assert (found["alloc_space"], found["inuse_space"]) == (30000, pytest.approx(20000))
    assert totals(server, "last") == {"cpu": 1e9}


def test_pushing_needs_write_access_and_a_refusal_is_in_the_status(start_daemon, tmp_path):
    (tmp_path / "write").write_text("secret\n")
    (tmp_path / "read").write_text("look\n")
    tokens = "--token-file", tmp_path / "write", "--read-token-file", tmp_path / "read"
    daemon = start_daemon("--no-collect", *tokens, headers={"Authorization": "Bearer look"})
    assert daemon.request("/ingest", "a 1\n", name="shop").status == 403
    assert daemon.request(PUSH, "{}", JSON).json()["code"] == "permission_denied"
    basic = {"Authorization": "Basic " + base64.b64encode(b"123456:secret").decode()}
    assert daemon.request("/ingest", "a 1\n", basic, name="shop").status == 200
    status = daemon.get("status").json()
    assert (status["pushes"]["accepted"], status["pushes"]["refused"]) == (1, 2)
    assert "read-only" in status["warnings"][0]


def test_bad_pushes_name_their_cause_and_spoil_no_others(server):
    whole = form(profile=cpu(1))
    cases = [
        ({"body": "a 1\n", "name": None}, "bad 'name'"),
        ({"body": "a 1\n", "name": "shop{env"}, "not a name with labels"),
        ({"body": "a 1\n", "from_": 1000}, "before the retention"),
        ({"body": "a 1\n", "from_": T, "until": T - 1}, "before 'from'"),
        ({"body": "a 1\n", "units": "furlongs"}, "bad 'units'"),
        ({"body": "a 1\n", "headers": {"Content-Encoding": "br"}}, "Content-Encoding"),
        ({"body": b"\0\0\1\6fo", "format": "trie"}, "not a trie"),
        ({"body": cpu(1)[:-20]}, "gzip"),
        (form(file=cpu(1)), "no part named"),
        (form(profile=cpu(1), sample_type_config="{"), "sample_type_config"),
        (whole | {"body": whole["body"][:-60]}, "cut short"),
    ]
    for case, words in cases:
        params = {name: value for name, value in ({"name": "bad"} | case).items() if value}
        reply = server.request("/ingest", **params)
        assert (reply.status // 100, words in reply.json()["error"]) == (4, True), reply.text
    assert totals(server, "bad") == {}
    mixed = push_request(
        ({"service_name": "bad"}, b"\x01junk\0"), ({"service_name": "good"}, cpu(1))
    )
    assert "a profile of bad" in server.request(PUSH, **mixed).json()["message"]
    assert totals(server, "good") == {"cpu": 1e9}
    server.post("/ingest", pprof("depth/meters", [("a", [1])]), name="good")
    assert (
        "not in feet"
        in server.request("/ingest", pprof("depth/feet", [("a", [1])]), name="bad").text
    )


def test_wall_time_does_not_get_the_cpu_time_within_it_again(server):
    both = pprof("samples/count wall/nanoseconds cpu/nanoseconds", [("main", [1, 900, 200])])
    ingest(server, "both", body=both)
    ingest(server, "only", body=pprof("samples/count wall/nanoseconds", [("main", [1, 500])]))
    assert totals(server, "both") == {"cpu": 200, "pushed_wall": 900}
    assert server.get("top", kind="wall", match='{service="only"}').json()["total"] == 500


def test_pushed_cpu_of_a_sampled_process_is_kept_apart(profiler, scope):
    code = """if True:
        import sys, time, urllib.request
        while time.process_time() < 0.3: pass
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for name in "inside.cpu", "inside.wall":
            opener.open(f"{sys.argv[1]}/ingest?name={name}", b"main;work 100000").read()
    """
    scope.run(sys.executable, "-c", code, profiler.url)
    profiler.settle()
    sampled = next(name for name in values(profiler, "service") if "python" in name)
    ingest(profiler, "outside", body=cpu(7))
    ingest(profiler, sampled, body=cpu(500))
    assert totals(profiler, "inside") == {"pushed_cpu": 1e12, "pushed_wall": 1e12}
    assert totals(profiler, "outside") == {"cpu": 7e9}
    assert totals(profiler, sampled)["pushed_cpu"] == 5e11
    assert 7.1e9 < profiler.get("top").json()["total"] < 20e9
