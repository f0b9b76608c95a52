"""Erlang's own frames, against the known stacks of the workloads in tests/workloads/erlang/."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness.daemon import Daemon
from harness.programs import WORKLOADS, wait_for
from harness.running_lines import Stage, marks
from harness.scope import Scope, in_container
from harness.stacks import user_stacks, whole_share
from harness.waiting import PIPES, QUICK

# `make test-erlang` names the others.
ERLS = os.environ.get("ERLS", "/usr/bin/erl").split()
CART = WORKLOADS / "erlang" / "cart.erl"
AT = marks(CART)
LONG_NAME = "größe_of_a_function_whose_name_is_too_long_for_a_binary_on_the_heap_by_far"

# From handle_call() to spin().
ROUTES = {
    "total": ("cart:total/0",),
    "weight": ("cart:weight/0",),
    "recurse": ("cart:recurse/1", "cart:recurse/1"),
    "long_name": (f"cart:{LONG_NAME}/0",),
}


class Machines(Stage):
    def perform(self, folder, *command, steps=1):
        """The workload starts once it can open the pipe that is its last argument. After each of
        its steps it writes a line, and waits for one."""
        self.scenes += 1
        os.mkfifo(folder / "start")
        command = "env", f"SCENE={self.scenes}", *command, folder / "start"
        process = self.scope.start(*command, **PIPES, cwd=folder)

        def is_known():
            return any(
                "fifo_open" in str(stack) and "prim_file:" in str(stack)
                for stack in self.daemon.folded(kind="offcpu", match=self.match)
            )

        wait_for(is_known, "the workload's own frames", timeout=120)
        began = int(self.daemon.get("status").json()["last_bucket_end"])
        (folder / "start").write_text("")
        for _ in range(steps):
            output = process.stdout.readline()
            self.daemon.settle()
            print(file=process.stdin, flush=True)
        process.communicate(timeout=60)
        return output, {"match": self.match, "from_": began}


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with Scope() as scope:
        flags = "--cgroup", scope.path, *QUICK, "--label-from-env", "scene=SCENE"
        with Daemon(tmp_path_factory.mktemp("erlang"), *flags, "--preload-runtimes") as daemon:
            yield Machines(scope, daemon)


def functions(stack):
    return tuple(re.sub(r" \(.*|_\[j\]", "", name) for name in stack if name.endswith("_[j]"))


def in_server(stacks):
    """Samples by the functions below handle_call()."""
    below = Counter()
    for stack, samples in stacks.items():
        if "cart:handle_call/3" in (names := functions(stack)):
            assert names[0].startswith("proc_lib:") and names[1].startswith("gen_server:"), stack
            below[names[names.index("cart:handle_call/3") + 1 :]] += samples
    return below


def flavours():
    """With +JPperf, frames have pointers too. Erlang 25 has no way to ask for just those."""
    with_perf = [(ERLS[-1], ("+JPperf", "fp"))] if len(ERLS) > 1 else []
    return [(erl, ()) for erl in ERLS] + with_perf


@pytest.mark.parametrize(("erl", "flags"), flavours())
def test_a_server_has_its_functions_lines_and_waits(stage, tmp_path, erl, flags):
    subprocess.run([Path(erl).with_name("erlc"), "-o", tmp_path, CART], check=True)
    command = erl, *flags, "-noshell", "-run", "cart", "main", "0.2"
    output, window = stage.perform(tmp_path, *command)
    spent = json.loads(output)
    stacks = user_stacks(stage.daemon, **window)
    assert whole_share(stacks) > 0.95
    assert sum(n for s, n in stacks.items() if "[erlang]_[j]" in s) < 0.05 * stacks.total()

    below = in_server(stacks)
    spins = Counter({s[:-1]: n for s, n in below.items() if s[-1:] == ("cart:spin/2",)})
    for route, callers in ROUTES.items():
        share = spins[callers] / below.total()
        assert share == pytest.approx(spent[route] / sum(spent.values()), rel=0.5), route
    others = set(spins) - set(ROUTES.values())
    assert any(s[0].startswith("lists:foldl") and "-fun-" in s[-1] for s in others)
    assert all(s[0].startswith("lists:foldl") or "cart:ping/1" in s for s in others), others
    assert any("[more frames]" in s and "cart:pong/1" in functions(s) for s in stacks)

    def calls(function, native):
        return any(function in functions(s) and native in " ".join(s) for s in stacks)

    assert calls("cart:collect/2", "[GC]") and calls("cart:in_bif/2", "lists_reverse_2")
    own = in_server(user_stacks(stage.daemon, code="own", **window))
    assert all(names[-1].startswith("cart:") for names in own if names)

    lines = {tuple(x.line for x in s if x.file.endswith("cart.erl")) for s in stage.stacks()}
    assert (AT["handle"], AT["total"], AT["spin"]) in lines
    blocked = [x for s in stage.stacks(kind="offcpu") for x in s if "await_start" in x.function]
    assert AT["open"] in {x.line for x in blocked}

    waits = stage.daemon.folded(kind="offcpu", group_by="wait", **window)
    assert {s[0] for s in waits if "[scheduler]" in s} >= {"idle"}
    shown = Counter({s: n for s, n in waits.items() if s[0] not in ("idle", "runqueue")})
    assert shown.total() < 0.02 * waits.total(), shown.most_common(5)


def test_elixir_in_a_container_and_a_module_that_is_replaced(stage, tmp_path):
    command = *in_container(WORKLOADS / "erlang" / "till.exs"), "elixir", "/mnt/till.exs"
    _, window = stage.perform(tmp_path, *command, steps=2)
    stacks = user_stacks(stage.daemon, **window)
    for function in ("checkout", "refund"):
        ours = {s for s in map(functions, stacks) if f"Shop.Till.{function}/1" in s}
        assert any(s[-1].startswith(f"Shop.Till.-{function}/1-fun-") for s in ours), ours
        assert all(function in name for s in ours for name in s if name.startswith("Shop.Till."))
    own = user_stacks(stage.daemon, code="own", **window)
    leaves = {s[-1] for s in map(functions, own) if "Shop.Till.checkout/1" in s}
    assert leaves and all(name.startswith("Shop.Till.") for name in leaves)


def idle_machine(stage, scene, *command, **options):
    environment = "env", f"SCENE={scene}", *options.pop("environment", ())
    return stage.scope.start(*environment, *command, "-noshell", **PIPES, **options)


def test_a_release_is_its_code(stage, tmp_path):
    machines = []
    for scene, text in (("a", b"1"), ("b", b"1"), ("c", b"2")):
        (tmp_path / scene).mkdir()
        (tmp_path / scene / "shop.beam").write_bytes(text)
        command = ERLS[0], "+S", 1, "-pa", tmp_path / scene
        options = {"below": f"{scene}.service", "cwd": "/"}
        machines.append(idle_machine(stage, f"release-{scene}", *command, **options))

    def releases():
        match = '{scene=~"release-.*",release!=""}'
        stacks = stage.daemon.folded(kind="offcpu", match=match, group_by="service,release")
        found = {name: {s[1] for s in stacks if s[0] == name} for name in "abc"}
        return all(found.values()) and found

    found = wait_for(releases, "their releases", timeout=120)
    for machine in machines:
        machine.kill()
    assert found["a"] == found["b"] != found["c"], found
    assert len(found["a"]) == 1


def test_an_unknown_release_stays_native_and_says_so(stage, tmp_path):
    show = 'io:put_chars([code:root_dir(), " ", erlang:system_info(version)]), halt().'
    root, erts = subprocess.check_output([ERLS[0], "-noshell", "-eval", show], text=True).split()
    programs = Path(root) / f"erts-{erts}" / "bin"
    shutil.copy(programs / "erl_child_setup", tmp_path)
    future = tmp_path / "beam.smp"
    future.write_bytes(
        (programs / "beam.smp").read_bytes().replace(b"Erlang/OTP 2", b"Erlang/OTP 9")
    )
    future.chmod(0o755)
    variables = f"ROOTDIR={root}", f"BINDIR={tmp_path}", "EMU=beam", "PROGNAME=erl"
    variables += (f"LD_LIBRARY_PATH={Path(root).parent}",)
    machine = idle_machine(stage, "future", programs / "erlexec", environment=variables)

    def note():
        executables = stage.daemon.get("status").json()["executables"]
        return next((x.get("runtime") for x in executables if x["path"] == str(future)), None)

    said = wait_for(note, "a note", timeout=120)["note"]
    machine.kill()
    assert re.match(r"Erlang/OTP 9\d has a layout that Smolder does not know", said)
    names = {name for s in user_stacks(stage.daemon, match='{scene="future"}') for name in s}
    assert not any(".erl)" in name for name in names)
