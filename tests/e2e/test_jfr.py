"""Real recordings of each JDK. That JDK's own `jfr` tool is the judge."""

import gzip
import json
import os
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import connect, jvm, pushes
from harness.programs import WORKLOADS, smolder

# `make test-jvm` adds JDK 8, whose recordings are read though its frames are not.
JDKS = [*jvm.JDKS, *map(Path, os.environ.get("OLD_JDKS", "").split())]
PERIOD = 10_000_000  # nanoseconds, in the JDK's settings called profile
EVENTS = (
    "ExecutionSample,CPUTimeSample,ObjectAllocationSample,ObjectAllocationInNewTLAB,"
    "ObjectAllocationOutsideTLAB,JavaMonitorEnter,ThreadPark"
)
QUICK = "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"
TOOL = [f"-J{flag}" for flag in (*QUICK, "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8")]


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    flags = "-source", "8", "-target", "8", "-Xlint:-options", "-encoding", "UTF-8", "-d", folder
    javac = jvm.SYSTEM_JDK / "bin/javac"
    subprocess.run([javac, *TOOL, *flags, WORKLOADS / "jfr/Recorded.java"], check=True)
    return folder


@pytest.fixture(scope="module", params=JDKS, ids=jvm.version)
def recording(request, classes, tmp_path_factory):
    """The file, and by sample type the weight of each thread and stack, as the tool prints them."""
    jdk, file = request.param, tmp_path_factory.mktemp("jfr") / "shop.jfr"
    cpu_time = ",jdk.CPUTimeSample#enabled=true" if jvm.feature(jdk) >= 25 else ""
    flag = f"-XX:StartFlightRecording=settings=profile,filename={file}{cpu_time}"
    subprocess.run([jdk / "bin/java", *QUICK, flag, "-cp", classes, "shop.Recorded"], check=True)
    assert len(re.findall(b"FLR\0\0", file.read_bytes())) >= 3
    show = jdk / "bin/jfr", *TOOL, "print", "--json", "--stack-depth", "99", "--events", EVENTS
    expected = {"cpu": Counter(), "alloc_space": Counter(), "lock": Counter()}
    for event in json.loads(subprocess.check_output([*show, file]))["recording"]["events"]:
        name, values = event["type"].removeprefix("jdk."), event["values"]
        if name != "ExecutionSample" or not cpu_time:
            sample_type, weight = weigh(name, values)
            thread = values.get("sampledThread") or values["eventThread"]
            expected[sample_type][thread["javaName"], places(values["stackTrace"])] += weight
    return file, {sample_type: +weights for sample_type, weights in expected.items()}


def nanoseconds(duration):
    return round(float(re.fullmatch(r"PT([\d.]+)S", duration)[1]) * 1e9)


def weigh(name, values):
    if name == "ExecutionSample":
        return "cpu", PERIOD
    if name == "CPUTimeSample":
        return "cpu", nanoseconds(values["samplingPeriod"])
    if name.startswith("ObjectAllocation"):
        return "alloc_space", values.get("weight", values.get("tlabSize", 0)) or values.get(
            "allocationSize", 0
        )
    if name == "ThreadPark" and "Reentrant" not in (values["parkedClass"] or {"name": ""})["name"]:
        return "lock", 0
    return "lock", nanoseconds(values["duration"])


def places(stack):
    """The workload's own methods and lines, root first, after whether the stack is cut."""
    frames = reversed(stack["frames"]) if stack else []
    own = [each for each in frames if each["method"]["type"]["name"] == "shop/Recorded"]
    found = [(re.sub(r"\$\d+$", "", each["method"]["name"]), each["lineNumber"]) for each in own]
    return bool(stack and stack["truncated"]), *((name, max(line, 0)) for name, line in found)


def stored(server, kind):
    body = server.get("profile", kind=kind, group_by="thread", format="pprof").body
    profile = connect.messages()["Profile"].FromString(gzip.decompress(body))
    found = Counter()
    for ((thread, _), *stack), weight in connect.pprof_stacks(profile, -1).items():
        own = [(re.fullmatch(r"shop\.Recorded\.(\S+).*", name), line) for name, line in stack]
        own = [(name[1], line) for name, line in own if name]
        found[thread, (stack[0][0] == "[truncated]", *own)] += weight
    return found


@pytest.fixture
def server(new_daemon, tmp_path):
    with new_daemon(tmp_path / "daemon", "--no-collect") as daemon:
        yield daemon


def test_an_import_has_each_thread_and_line_of_every_type(server, recording):
    file, expected = recording
    reply = server.post("import", gzip.compress(file.read_bytes())).json()
    assert (reply["format"], reply["kind"]) == ("jfr", "cpu")
    assert {"alloc_space", "lock"} <= set(reply["other_kinds"])
    for kind, weights in expected.items():
        # The tool rounds each duration down, and Smolder to the nearest nanosecond.
        assert stored(server, kind) == pytest.approx(weights, abs=0, rel=1e-6)
    waits = {(thread, stack[-1][0]) for thread, stack in expected["lock"] if len(stack) > 1}
    assert waits >= {("waiter é", "enter"), ("waiter é", "acquire")}
    assert any(stack[-1][0] == "割り当て" for _, stack in expected["alloc_space"] if stack[1:])


def test_a_push_has_every_type_and_the_agents_labels(server, recording):
    file, expected = recording
    message, now = pushes.message, int(time.time())
    context = message((1, 7), (2, message((1, message((1, 1), (2, 2))))))
    strings = [(2, message((1, 1), (2, "route"))), (2, message((1, 2), (2, "/cart")))]
    labels = gzip.compress(message((1, context), *strings))
    form = pushes.form(jfr=gzip.compress(file.read_bytes()), labels=labels)
    params = {"from_": now - 15, "until": now, "sampleRate": 100, "spyName": "javaspy"}
    server.post("/ingest", name="shop{env=prod}", format="jfr", **params, **form)
    pushes.wait_until_stored(server)
    totals = pushes.totals(server, "shop")
    for kind, weights in expected.items():
        assert totals[kind] == pytest.approx(weights.total(), rel=1e-6)
    labelled = server.get("kinds", match='{env="prod",route="/cart",thread="main"}').json()["kinds"]
    assert [(each["name"], each["total"]) for each in labelled] == [("malloc_space", 4096)]


def test_a_command_reads_one_type_and_names_the_rest(recording):
    file, expected = recording
    first = smolder("top", file, "--json")
    assert json.loads(first.stdout)["total"] == pytest.approx(expected["cpu"].total(), rel=1e-6)
    assert "also has alloc_space, lock" in first.stderr
    allocated = smolder("top", file, "--sample-type", "alloc_space", "--json")
    assert json.loads(allocated.stdout)["total"] == expected["alloc_space"].total()
    assert not allocated.stderr


def test_methods_are_named_as_in_live_profiles(recording):
    folded = smolder("convert", recording[0], "--sample-type", "lock", "--to", "folded").stdout
    assert re.search(
        r"Thread\.run_\[j\];.*shop\.Recorded\$\$Lambda\.run.*;shop\.Recorded\.enter", folded
    )
    assert not re.search(r"0x|\$\d+[._]\d|/", folded)


def test_source_finds_the_file_by_its_class(recording, tmp_path):
    (tmp_path / "src/shop").mkdir(parents=True)
    (tmp_path / "src/shop/Recorded.java").write_bytes(
        (WORKLOADS / "jfr/Recorded.java").read_bytes()
    )
    flags = "--sample-type", "lock", "--root", tmp_path
    shown = smolder("source", "shop.Recorded.acquire", recording[0], *flags).stdout
    assert re.search(r"\d ms .*lock\.lock\(\);", shown)
