"""Where virtual threads are parked, against a program that times its own waits.

It needs a JDK 21 or later. Unless JDKS names some, it takes the newest in /usr/lib/jvm, or else
one from conda-forge."""

import subprocess

import pytest

from harness import parked
from harness.daemon import Daemon
from harness.jvm import recent_jdks, version
from harness.programs import ROOT, WORKLOADS, wait_for
from harness.scope import Scope
from harness.waiting import PIPES

SOURCE = WORKLOADS / "parked" / "Parked.java"
CROWD = 10_000
SMALL = "-Xmx256m", "-XX:TieredStopAtLevel=1"
WAYS = {
    "usual": ("-XX:+UseG1GC", *SMALL),
    # Every frame is compiled, and references and class pointers are whole.
    "compiled": (
        "-Xcomp",
        "-XX:CompileCommand=quiet",
        "-XX:CompileCommand=compileonly,Parked::*",
        "-XX:CompileCommand=compileonly,java.lang.VirtualThread::*",
        "-XX:CompileCommand=compileonly,jdk.internal.vm.Continuation::*",
        "-XX:-UseCompressedOops",
        "-XX:+IgnoreUnrecognizedVMOptions",
        "-XX:+UseCompactObjectHeaders",
        *SMALL,
    ),
}


@pytest.fixture(scope="module", params=recent_jdks() or [None], ids=lambda j: j and version(j))
def java(request, tmp_path_factory):
    jdk = request.param
    if not jdk:
        subprocess.run(["make", "-s", "build/jdks/25/lib/jvm"], cwd=ROOT, check=True)
        jdk = ROOT / "build/jdks/25/lib/jvm"
    classes = tmp_path_factory.mktemp("classes")
    subprocess.run([jdk / "bin/javac", f"-J{SMALL[1]}", "-d", classes, SOURCE], check=True)
    return jdk / "bin/java", "-cp", classes


@pytest.fixture(scope="module")
def stage(java, tmp_path_factory):
    with Scope() as scope:
        flags = "--cgroup", scope.path, *parked.FLAGS
        with Daemon(tmp_path_factory.mktemp("await"), *flags) as daemon:
            yield scope, daemon


@pytest.fixture(scope="module")
def scenes(stage, java):
    scenes = {
        way: parked.Scene(*stage, way, SOURCE, *java, *flags, "Parked")
        for way, flags in WAYS.items()
    }
    parked.play(list(scenes.values()))
    return scenes


@pytest.fixture(params=WAYS)
def scene(scenes, request):
    return scenes[request.param]


def test_waits_have_their_time_cause_and_stack(scene):
    parked.check_totals(scene)
    parked.check_causes(scene)
    parked.check_lines(scene)
    parked.check_whole(scene, lambda root: root.startswith("jdk.internal.vm.Continuation.enter"))


def test_idle_threads_are_hidden(scene):
    parked.check_idle(scene)


def test_a_leak_is_shown_though_it_waits_as_a_worker_does(scene):
    parked.check_leak(scene)


def test_a_crowd_is_counted_from_a_few(stage, java):
    parked.check_crowd(parked.Scene(*stage, "crowd", SOURCE, *java, *SMALL, "Parked", CROWD), CROWD)


def test_zgc_gives_nothing_and_status_says_so(stage, java):
    scope, daemon = stage
    process = scope.start("env", "SCENE=zgc", *java, "-XX:+UseZGC", *SMALL, "Parked", **PIPES)
    (unread,) = wait_for(lambda: daemon.get("status").json()["await"]["unread"], "a verdict")
    assert (unread["pid"], unread["tasks"]) == (process.pid, "virtual threads")
    assert "ZGC" in unread["reason"]
    assert not daemon.folded(kind="await", match='{scene="zgc"}')
