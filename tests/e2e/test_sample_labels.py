"""--sample-label, against programs that spend known times under known labels."""

import os
import subprocess
from collections import Counter

import pytest

from harness.daemon import Daemon
from harness.programs import WORKLOADS, wait_for, workload
from harness.scope import Scope
from harness.service import run_smolderd
from harness.waiting import PIPES, QUICK

# `make test-go` names every release.
GOS = os.environ.get("GOS", "go").split()
KEYS = "--sample-label", "tenant", "--sample-label", "http.route"
LIBRARIES = {
    "descriptor": ("-mtls-dialect=gnu2",),
    "late descriptor": ("-mtls-dialect=gnu2", "-DLARGE"),
    "general-dynamic": ("-mtls-dialect=gnu",),
    "initial-exec": ("-ftls-model=initial-exec",),
}
OTEL = ["built in", *LIBRARIES]


def otel_command(way):
    if way == "built in":
        return [workload("labelled/otel_tenants.c", "-DBUILT_IN", "-rdynamic")]
    library = workload("labelled/otel_thread.c", "-shared", "-fPIC", *LIBRARIES[way])
    return [workload("labelled/otel_tenants.c"), library]


def go_command(go, folder):
    source = WORKLOADS / "labelled" / "tenants.go"
    command = [go, "build", "-ldflags=-s -w", "-o", folder / "tenants", source]
    subprocess.run(command, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
    return [folder / "tenants"]


@pytest.fixture(scope="module")
def daemons(tmp_path_factory):
    """One with the flag and one without, which have both seen every workload."""
    commands = {go: go_command(go, tmp_path_factory.mktemp("go")) for go in GOS}
    commands |= {way: otel_command(way) for way in OTEL}
    with Scope() as scope:
        flags = "--cgroup", scope.path, *QUICK, "--label-from-env", "scene=SCENE"
        with (
            Daemon(tmp_path_factory.mktemp("with"), *flags, *KEYS) as labelling,
            Daemon(tmp_path_factory.mktemp("without"), *flags) as plain,
        ):
            started = [scope.start("env", f"SCENE={s}", *c, **PIPES) for s, c in commands.items()]

            def found():
                return labelling.get("status").json()["sample_labels"]["processes"] == len(started)

            wait_for(found, "each process's labels to be found")
            for process in started:
                print(file=process.stdin, flush=True)
            assert all(process.stdout.readline() == "done\n" for process in started)
            for daemon in labelling, labelling, plain:
                daemon.settle()
            yield labelling, plain


def seconds_by(daemon, scene, label, kind="cpu"):
    totals = Counter()
    query = {"kind": kind, "match": f'{{scene="{scene}"}}', "group_by": label, "value": "ns"}
    for stack, weight in daemon.folded(**query).items():
        totals[stack[0]] += weight / 1e9
    return totals


def label_names(daemon):
    return set(daemon.get("labels", kind="wall").json()["labels"])


@pytest.mark.parametrize("scene", GOS + OTEL)
def test_cpu_time_is_cut_by_the_programs_own_label(daemons, scene):
    tenants = seconds_by(daemons[0], scene, "tenant")
    assert tenants["big"] == pytest.approx(0.6, rel=0.3)
    assert tenants["small"] == pytest.approx(0.2, rel=0.5)
    assert not {"replaced", "invalid"} & set(tenants)
    assert tenants.total() - tenants["big"] - tenants["small"] > 0.1
    routes = seconds_by(daemons[0], scene, "http_route")
    assert routes["/cart"] == pytest.approx(tenants["big"] + tenants["small"], rel=0.1)


@pytest.mark.parametrize("scene", GOS + OTEL)
def test_a_thread_that_stays_blocked_keeps_its_label(daemons, scene):
    assert seconds_by(daemons[0], scene, "tenant", "offcpu")["blocked"] > 0.5


@pytest.mark.parametrize("go", GOS)
def test_a_parked_goroutine_has_its_label(daemons, go):
    assert seconds_by(daemons[0], go, "tenant", "await")["sleepy"] > 1


@pytest.mark.parametrize("go", GOS)
def test_a_call_has_the_label_of_its_sender(daemons, go):
    assert seconds_by(daemons[0], go, "tenant", "remote")["caller"] > 0.4


def test_only_the_keys_that_were_named_are_read(daemons):
    labelling, plain = daemons
    assert label_names(labelling) - label_names(plain) == {"tenant", "http_route"}
    assert not {"tenant", "http_route", "secret"} & label_names(plain)
    assert plain.get("status").json()["sample_labels"] is None


@pytest.mark.parametrize("key", ["", "wait", "service", "a,b", "k" * 64])
def test_a_key_that_cannot_be_a_label_is_refused(key):
    done = run_smolderd("--sample-label", key)
    assert done.returncode == 2
    assert "--sample-label" in done.stderr
