"""Debian's own arm64 programs and each runtime, held to 99% whole stacks, with lines, parked tasks
and labels. Emulating them takes minutes, so only `make test-arm64` runs this."""

import json
import os
import subprocess
from collections import Counter

import pytest

from e2e import test_jvm, test_jvm_lines, test_node, test_node_lines, test_python_lines
from harness import jvm, node, parked
from harness.arm64 import (
    SYSROOT_FLAGS,
    TOOLS,
    arm64_workload,
    check_whole,
    stacks_of,
    wait_until_read,
)
from harness.programs import BUILD, WORKLOADS, wait_for
from harness.running_lines import lines_in, marks, placed_stacks
from harness.stacks import user_stacks

GO = os.environ.get("GO", "go")
JAVA = "/usr/lib/jvm/default-java/bin/java", "-XX:+UseSerialGC"
TEXT = "/usr/lib/aarch64-linux-gnu/libc.so.6"
PROGRAMS = {
    "xz": f"/usr/bin/xz -1 -c {TEXT}",
    "sqlite3": "sqlite3 :memory: 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n "
    "WHERE i < 30000) SELECT count(DISTINCT hex(i * i)) FROM n'",
    "openssl": "openssl speed -seconds 1 -bytes 1024 sha256",
    "bash": "/usr/bin/bash -c 'for ((i = 0; i < 4000; i++)); do x=${i//1/2}; done'",
}


def having(stacks, name):
    return Counter({stack: n for stack, n in stacks.items() if name in stack})


@pytest.mark.parametrize("program", PROGRAMS)
def test_debians_programs(scope, daemon, program):
    scope.run("env", f"SCENE={program}", "sh", "-c", f"exec {PROGRAMS[program]} >/dev/null")
    check_whole(program, stacks_of(daemon, program))


def go_program(name, *sources, cgo=False):
    program = BUILD / "arm64" / "go" / name
    compiler = " ".join([f"{TOOLS}gcc", *SYSROOT_FLAGS])
    environment = {"GOARCH": "arm64", "CGO_ENABLED": str(int(cgo)), "CC": compiler}
    command = [GO, "build", "-ldflags=-s -w", "-o", program, *sources]
    subprocess.run(command, cwd=WORKLOADS, env=os.environ | environment, check=True)
    return program


@pytest.mark.parametrize("tax", ["c", "go"])
def test_go_through_each_change_of_stack(scope, daemon, tax):
    shop = go_program(f"shop-{tax}", "go/shop.go", f"go/tax_in_{tax}.go", cgo=tax == "c")
    for scene in "warm", f"go-{tax}", f"go-{tax}":
        scope.run("env", f"SCENE={scene}", shop)
        stacks = stacks_of(daemon, scene)
    check_whole(f"Go, with its tax in {tax}", stacks)

    serving, growing = having(stacks, "main.serve"), having(stacks, "runtime.copystack")
    assert {stack[0] for stack in serving} == {"runtime.goexit"}
    assert all(stack[stack.index("main.serve") - 1] == "main.worker" for stack in serving)
    assert having(having(growing, "main.dive"), "main.diver").total() > 0.9 * growing.total() > 0
    assert bool(having(serving, "runtime.asmcgocall")) == (tax == "c")


def test_go_lines(scope, daemon):
    source = WORKLOADS / "go" / "lines.go"
    scope.run("env", "SCENE=go-lines", go_program("lines", source), "/tmp/go.pprof")
    wait_until_read(daemon)
    calls = Counter()
    for lines, weight in lines_in(
        source, placed_stacks(daemon, match='{scene="go-lines"}')
    ).items():
        calls[lines[:3]] += weight
    at = marks(source)
    routes = ("first", "direct"), ("second", "direct"), ("interface", "method")
    assert all(calls[at[a], at[b], at["mix"]] > 0.12 * calls.total() for a, b in routes), calls


@pytest.mark.parametrize("language", ["go", "python", "java"])
def test_parked_tasks(guest, scope, daemon, language):
    source = (
        WORKLOADS
        / "parked"
        / {"go": "parked.go", "python": "parked.py"}.get(language, "Parked.java")
    )
    command = {
        "go": lambda: [go_program("parked", source)],
        "python": lambda: ["python3", source],
        "java": lambda: [*JAVA, "-XX:TieredStopAtLevel=1", "-cp", parked_classes(source), "Parked"],
    }[language]()
    scene = parked.Scene(scope, daemon, f"parked-{language}", source, *command)
    try:
        parked.play([scene], seconds=24)  # a look costs so much here that few are taken
        parked.check_totals(scene)
        parked.check_causes(scene)
        parked.check_lines(scene)
        parked.check_idle(scene)
    finally:
        scene.process.kill()


def parked_classes(source):
    classes = BUILD / "arm64" / "parked-classes"
    javac = jvm.recent_jdks()[-1] / "bin/javac"
    subprocess.run([javac, "--release", "21", "-d", classes, source], check=True)
    return classes


def otel_with(*flags):
    library = arm64_workload("labelled/otel_thread.c", "-shared", "-fPIC", *flags)
    return [arm64_workload("labelled/otel_tenants.c"), library]


LABELLERS = {
    "go": lambda: [go_program("tenants", "labelled/tenants.go")],
    "built-in": lambda: [arm64_workload("labelled/otel_tenants.c", "-DBUILT_IN", "-rdynamic")],
    "descriptor": otel_with,
    "late-descriptor": lambda: otel_with("-DLARGE"),
}


@pytest.mark.parametrize("way", LABELLERS)
def test_a_programs_own_labels(scope, daemon, way):
    def known():
        daemon.settle()
        return daemon.get("status").json()["sample_labels"]["processes"]

    process = scope.start("env", f"SCENE=labels-{way}", *LABELLERS[way]())
    try:
        wait_until_read(daemon)
        wait_for(known, "its labels to be found", timeout=600)
        process.write("\n")
        assert process.readline() == "done\n"
        daemon.settle()
    finally:
        process.kill()
    query = {"match": f'{{scene="labels-{way}"}}', "group_by": "tenant", "value": "ns"}
    tenants = Counter()
    for stack, weight in daemon.folded(**query).items():
        tenants[stack[0]] += weight / 1e9
    assert tenants["big"] == pytest.approx(0.6, rel=0.3), tenants
    assert tenants["small"] == pytest.approx(0.2, rel=0.5), tenants


def test_python_stacks_and_lines(stage):
    test_python_lines.test_time_is_on_the_lines_that_spent_it(stage, "python3")
    check_whole("Python", user_stacks(stage.daemon, match=stage.match))


@pytest.mark.parametrize("tier", ["optimised", "interpreted"])
def test_node_routes(guest, scope, daemon, tier):
    guest.write("/tmp/package.json", b'{"type": "module"}')
    guest.put(test_node.CART, "/tmp/cart.js")
    scope.run("node", "-e", "")
    wait_until_read(daemon)
    scope.run("env", f"SCENE=node-{tier}", "node", *test_node.TIERS[tier], "/tmp/cart.js", "routes")
    stacks = stacks_of(daemon, f"node-{tier}")
    check_whole(f"Node, {tier}", stacks, node.is_whole_and_named)
    test_node.check_routes(stacks)


@pytest.mark.parametrize("tier", ["default", "interpreted", "baseline"])
def test_nodes_lines(guest, stage, tier):
    guest.write("/tmp/package.json", b'{"type": "module"}')
    guest.put(test_node_lines.SOURCE, "/tmp/lines.js")
    flags, rounds = test_node_lines.TIERS[tier]
    told = json.loads(stage.run("node", *flags, "/tmp/lines.js", rounds // 10))
    test_node_lines.check_lines(stage, told)


@pytest.mark.parametrize("tier", ["default", "interpreted", "optimised"])
def test_java_routes(scope, daemon, tier):
    include = jvm.SYSTEM_JDK / "include"
    flags = "-shared", "-fPIC", f"-I{include}", f"-I{include}/linux"
    library = arm64_workload("java/native.c", *flags, name="libcart.so")
    options = [flag for flag in test_jvm.TIERS[tier] if not flag.endswith("GC")]
    command = *JAVA, *options, "-cp", jvm.java_classes(), "com.shop.Cart", library, 3
    process = scope.start("env", f"SCENE=java-{tier}", *command)
    match = f'{{scene="java-{tier}"}}'

    def is_waiting():
        daemon.settle()
        waits = user_stacks(daemon, kind="offcpu", match=match.replace("}", ',wait="pipe"}'))
        return any(map(test_jvm.own, waits))

    try:
        wait_for(is_waiting, "Java's frames", timeout=900)
        began = int(daemon.get("status").json()["last_bucket_end"])
        process.communicate("\n")
    finally:
        process.kill()
    wait_until_read(daemon)
    stacks = user_stacks(daemon, match=match, from_=began)
    routes = {test_jvm.route_of(stack) for stack in stacks if jvm.is_whole_and_named(stack)}
    check_whole(f"Java, {tier}", stacks, jvm.is_whole_and_named)
    assert routes - test_jvm.ON_A_ROUTE == {()}
    assert max(test_jvm.own(stack).count("Cart.recurse") for stack in stacks) == 200


def test_java_lines(stage):
    flags = "-XX:+UnlockDiagnosticVMOptions", "-XX:+ShowHiddenFrames", "-cp", jvm.java_classes()
    test_jvm_lines.check_lines(stage, json.loads(stage.run(*JAVA, *flags, "com.shop.Lines", 2)))
