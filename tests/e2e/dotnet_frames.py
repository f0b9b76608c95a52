""".NET's frames, against stacks that are known from tests/workloads/dotnet. Debian has no .NET, so
only `make test-dotnet` runs this."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter, defaultdict

import pytest

from harness.daemon import Daemon
from harness.dotnet import (
    SOURCES,
    Server,
    installations,
    is_whole_and_named,
    methods,
    step_shares,
    write_dependencies,
)
from harness.node import share
from harness.programs import wait_for
from harness.running_lines import Stage, lines_in, marks
from harness.scope import Scope
from harness.stacks import quality, user_stacks
from harness.waiting import PIPES, QUICK

CART = SOURCES / "Cart.cs"
AT = marks(CART)

# From Routes() to Spin().
ROUTES = {
    ("Cart.Outer", "Cart.Inner"),
    ("Cart.Add",),
    ("Cart.Closures", "Cart.Closures.Round"),
    ("Cart.Closures", "Cart.Closures.<lambda>"),
    ("Cart.Größe",),
    ("Cart.Dynamic",),
    ("Cart.Loop",),
    ("Cart.Recurse",) * 101,
    ("Shelf.Sum", "Item.Price"),
    ("Cart.TotalAsync",),
    ("Cart.Enumerate", "Cart.Lines"),
    ("Cart.Guarded",),
    ("Cart.Guarded", "Cart.Outer", "Cart.Inner"),
    ("Cart.Sort", "Cart.Compare"),
    ("Cart.Find", "Cart.Find.<lambda>"),
}
REPEAT = ("Cart.Main", "Cart.Repeat")

TIERS = {
    "tiered": (),
    "unoptimised": ("DOTNET_TC_BackgroundWorkerTimeoutMs=0", "DOTNET_TC_CallCounting=0"),
    "optimised": ("DOTNET_TieredCompilation=0", "DOTNET_ReadyToRun=0"),
}


@pytest.fixture(scope="module", params=installations(), ids=lambda dotnet: dotnet.version)
def dotnet(request):
    return request.param


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with Scope() as scope:
        flags = "--cgroup", scope.path, *QUICK, "--preload-runtimes", "--label-from-env=scene=SCENE"
        with Daemon(tmp_path_factory.mktemp("dotnet"), *flags) as daemon:
            yield Stage(scope, daemon)


def play(stage, dotnet, scene, seconds=2, variables=(), assembly=None):
    """The stacks that are in the scene's own code."""
    stage.run(
        *dotnet.command(assembly or dotnet.workload("Cart"), scene, seconds, variables=variables)
    )
    stacks = user_stacks(stage.daemon, match=stage.match)
    assert share(stacks, is_whole_and_named) > 0.9
    return stacks


def own(stack):
    return methods(stack, "Shop.")


def ending_in(name, stacks):
    found = Counter()
    for stack, samples in stacks.items():
        if own(stack)[-1:] == (name,):
            found[own(stack)] += samples
    return found


def leaf_share(stage):
    """Of the time in Spin(), that which is at its loop's line."""
    spins = Counter({x: n for x, n in stage.stacks().items() if x[-1].function == "Shop.Cart.Spin"})
    return share(spins, lambda stack: stack[-1].line == AT["Spin"])


def frames_named(stage, name):
    frames = stage.daemon.get("profile", match=stage.match).json()["frames"]
    return [frame for frame in frames if frame.get("plain", frame["name"]) == name]


@pytest.mark.parametrize("tier", TIERS)
def test_each_route_has_the_same_frames_and_lines_in_each_tier(stage, dotnet, tier):
    stacks = play(stage, dotnet, "routes", variables=TIERS[tier])
    expected = {(*REPEAT, "Cart.Routes", *route, "Cart.Spin") for route in ROUTES}
    expected.add(("Cart.TotalAsync", "Cart.Spin"))
    spins = ending_in("Cart.Spin", stacks)
    assert not expected - set(spins)
    assert share(spins, expected.__contains__) > 0.99, set(spins) - expected

    for stack in filter(is_whole_and_named, stacks):
        if "Cart.Compare" in own(stack):
            native = stack[stack.index("Shop.Cart.Sort_[j]") : stack.index("Shop.Cart.Compare_[j]")]
            assert any("qsort" in name for name in native)
        if "Cart.Find.<lambda>" in own(stack):
            assert "System.Collections.Generic.List.FindIndex" in methods(stack)

    lines = lines_in(CART, stage.stacks())
    ends = {stack[-n:] for stack in lines for n in (2, 3)}
    assert (AT["Outer"], AT["Inner"], AT["Spin"]) in ends
    # The optimiser drops the places of some statements, as .NET's own stack traces show.
    exact = ("after", "finally", "Loop") if tier == "unoptimised" else ()
    assert {(AT[x], AT["Spin"]) for x in ("before", "Lines", *exact)} <= ends
    assert leaf_share(stage) > 0.9

    assert len({frame["line"] for frame in frames_named(stage, "Shop.Cart.Add")}) == 2
    assert quality(stage.daemon, "dotnet")["runtime"]["supported"]


def test_a_leaf_in_a_prologue_an_epilogue_or_a_stub_keeps_its_callers(stage, dotnet):
    stacks = play(stage, dotnet, "calls")
    calls = (*REPEAT, "Cart.Calls")
    for depth, name in enumerate(("Cart.Small", "Cart.Tiny"), 1):
        found = ending_in(name, stacks)
        assert found.total() > 20
        assert set(found) == {(*calls, *("Cart.Small", "Cart.Tiny")[:depth])}
    assert share(stacks, lambda stack: own(stack)[:3] == calls) > 0.8


@pytest.mark.parametrize("server", [0, 1])
def test_collections_are_marked_in_whichever_thread_runs_them(stage, dotnet, server):
    stacks = play(stage, dotnet, "garbage", variables=[f"DOTNET_gcServer={server}"])
    collecting = Counter({stack: n for stack, n in stacks.items() if "[GC]" in stack})
    assert collecting.total() > 0.3 * stacks.total()
    allocator = share(collecting, lambda stack: "Cart.Litter" in own(stack))
    assert allocator < 0.05 if server else allocator > 0.3


def test_generated_methods_lose_their_numbers(stage, dotnet):
    stacks = play(stage, dotnet, "generate")
    callers = {methods(x)[-2] for x in stacks if own(x)[-1:] == ("Cart.Spin",)}
    assert "DynamicClass.lambda_method" in callers
    assert callers <= {"DynamicClass.lambda_method", "[dotnet]"}
    assert any("[compile]" in stack and "Cart.Generate" in own(stack) for stack in stacks)


def test_code_that_takes_the_place_of_unloaded_code_has_its_own_name(stage, dotnet):
    spins = ending_in("Cart.Spin", play(stage, dotnet, "plugins", 1))
    pairs = {(x[-4], x[-2]) for x in spins if len(x) > 3 and x[-3] == "Cart.RunPlugin"}
    assert pairs == {("Cart.WithFirst", "Cart.First"), ("Cart.WithSecond", "Cart.Second")}


@pytest.mark.parametrize("tier", ["tiered", "optimised"])
def test_each_wait_has_its_cause(stage, dotnet, tier):
    stage.run(*dotnet.command(dotnet.workload("Cart"), "waits", variables=TIERS[tier]))
    causes, threads = defaultdict(Counter), defaultdict(Counter)
    waits = stage.daemon.folded(
        kind="offcpu", match=stage.match, group_by="thread,wait", value="ns"
    )
    for (thread, cause, *stack), ns in waits.items():
        causes[methods(stack, "Shop.Waits.For")][cause] += ns
        threads[thread][cause] += ns
    assert {way: found.most_common(1)[0][0] for way, found in causes.items() if way} == {
        ("Monitor",): "lock",
        ("Pulse",): "idle",
        ("Time",): "sleep",
        ("Task",): "result",
        ("Permit",): "lock",
        ("Work",): "idle",
        ("Event",): "idle",
        ("Thread",): "child",
    }
    of_runtime = {name: found for name, found in threads.items() if name.startswith(".NET")}
    assert {".NET Finalizer", ".NET TP Worker", ".NET DebugPipe"} <= set(of_runtime)
    for name, found in of_runtime.items():
        assert found["idle"] > 0.9 * (found.total() - found["runqueue"] - found["disk"]), name
    assert any(x[-1] == AT["Sleep"] for x in lines_in(CART, stage.stacks(kind="offcpu")))


def test_lines_come_from_an_embedded_pdb_and_never_from_another_builds(stage, dotnet, tmp_path):
    embedded = dotnet.workload("Cart", "-debug:embedded")
    assert not embedded.with_suffix(".pdb").exists()
    play(stage, dotnet, "routes", 1, assembly=embedded)
    assert leaf_share(stage) > 0.9

    shutil.copytree(dotnet.workload("Cart").parent, tmp_path, dirs_exist_ok=True)
    shutil.copy(dotnet.workload("Server").with_suffix(".pdb"), tmp_path / "Cart.pdb")
    play(stage, dotnet, "routes", 1, assembly=tmp_path / "Cart.dll")
    assert [frame.get("file") for frame in frames_named(stage, "Shop.Cart.Spin")] == [None]


def test_precompiled_code_has_the_lines_of_dotnets_own_stack_trace(stage, dotnet, tmp_path):
    program = dotnet.with_sdk_library("Precompiled", "FSharp/FSharp.Core.dll", tmp_path)
    traced = tuple(map(tuple, json.loads(stage.run(*dotnet.command(program)))))
    assert len(traced) >= 2
    places = Counter()
    for stack, weight in stage.stacks().items():
        if stack[-1].function == "Shop.Precompiled.Spin":
            found = ((x.file, x.line) for x in stack if x.file.endswith(".fs"))
            places[tuple(found)] += weight
    assert places.most_common(1)[0][0] == tuple((x.replace("\\", "/"), n) for x, n in traced)


def check_routes_and_lines(stage):
    stacks = user_stacks(stage.daemon, match=stage.match)
    assert share(stacks, is_whole_and_named) > 0.9
    expected = {(*REPEAT, "Cart.Routes", *route, "Cart.Spin") for route in ROUTES}
    assert not expected - set(ending_in("Cart.Spin", stacks))
    assert leaf_share(stage) > 0.9


def test_a_container_whose_files_the_host_does_not_see(stage, dotnet):
    inside = f"""mount -t tmpfs none /mnt; cd /mnt
        cp -r {dotnet.root}/dotnet {dotnet.root}/host {dotnet.root}/shared .
        cp -r {dotnet.workload("Cart").parent} app; chmod -R a+rX .
        exec setpriv --reuid=1654 --regid=1654 --clear-groups ./dotnet app/Cart.dll routes"""
    unshare = "unshare", "--pid", "--fork", "--mount-proc"
    stage.run(*dotnet.environment, *unshare, "sh", "-ec", inside)
    check_routes_and_lines(stage)


def test_a_single_file_that_holds_its_own_runtime(stage, dotnet, tmp_path):
    stage.run(*dotnet.environment, dotnet.single_file("Cart", tmp_path), "routes")
    check_routes_and_lines(stage)


def test_a_server_agrees_with_its_own_timings_and_is_idle_between_requests(stage, dotnet):
    stage.scenes += 1
    server = Server(stage.scope, dotnet, [f"SCENE={stage.scenes}"])
    server.serve_for(1)
    stage.daemon.settle()
    since = stage.daemon.get("status").json()["last_bucket_end"]
    timings = server.serve_for(6)
    stage.daemon.settle()
    stacks = user_stacks(stage.daemon, match=stage.match, from_=since)
    # Under load, its threads also wait for collections, for as long as the machine is busy.
    quiet = stage.daemon.get("status").json()["last_bucket_end"]
    for _ in range(20):
        server.get("/stock")
    stage.daemon.settle()
    waits = stage.daemon.folded(
        kind="offcpu", match=stage.match, from_=quiet, group_by="wait", value="ns"
    )
    frames = stage.daemon.get("profile", match=stage.match).json()["frames"]
    placed = stage.stacks(from_=since)
    server.stop()

    in_steps = Counter()
    for stack, weight in placed.items():
        for place in stack:
            if place.function.startswith("Shop.Orders."):
                in_steps[place] += weight
    assert share(in_steps, lambda place: place.line) > 0.95
    assert share(stacks, is_whole_and_named) > 0.95
    for step, (sampled, timed) in step_shares(stacks, timings).items():
        assert sampled == pytest.approx(timed, abs=0.03), step
    shown = Counter(
        {
            x: ns
            for x, ns in waits.items()
            if x[0] not in ("idle", "runqueue")
            and "System.Console.ReadLine" not in methods(x)
            and "System.IO.SyncTextReader.ReadLine" not in methods(x)
        }
    )
    asked = share(shown, lambda x: x[0] == "result" and "Orders.AskForStock" in own(x))
    assert asked > 0.8, shown.most_common(5)
    layers = {
        frame["name"].partition(".")[0]: frame["code"] for frame in frames if frame["kind"] == "jit"
    }
    assert (layers["Shop"], layers["System"], layers["Microsoft"]) == ("own", "runtime", "runtime")


def test_what_came_from_a_package_is_a_library(stage, dotnet, tmp_path):
    (tmp_path / "App.cs").write_text(
        "class App { static void Main(string[] args) => typeof(Shop.Cart).Assembly.EntryPoint"
        ".Invoke(null, new object[] { args }); }"
    )
    shutil.copy(dotnet.workload("Cart"), tmp_path)
    app = dotnet.compile(tmp_path / "App.cs", tmp_path, f"-r:{tmp_path}/Cart.dll")
    libraries = {"App": ("project", ["App.dll"]), "Cart": ("package", ["lib/net8.0/Cart.dll"])}
    write_dependencies(app, libraries)
    stage.run("env", *dotnet.environment, dotnet.add_host(app), "routes", 1)
    assert [x["code"] for x in frames_named(stage, "App.Main")] == ["own"]
    assert [x["code"] for x in frames_named(stage, "Shop.Cart.Spin")] == ["library"]


@pytest.mark.parametrize("has_host", [False, True])
def test_a_release_is_the_programs_assemblies(stage, dotnet, tmp_path, has_host):
    def release(name, *flags):
        folder = shutil.copytree(dotnet.workload("Cart", *flags).parent, tmp_path / name)
        program = folder / "Cart.dll"
        command = [dotnet.add_host(program)] if has_host else [dotnet.path, program]
        service = f"{name}-{dotnet.version}-{has_host}"
        process = stage.scope.start(
            "env", *dotnet.environment, *command, "none", below=f"{service}.service", **PIPES
        )
        (found,) = wait_for(
            lambda: stage.daemon.get("releases", service=service).json()["releases"], "a release"
        )
        process.communicate()
        return found["release"]

    assert release("blue") == release("green") != release("next", "-debug:embedded")


def test_an_unknown_version_stays_native_and_says_so(stage, dotnet, tmp_path):
    runtime = tmp_path / dotnet.runtime.relative_to(dotnet.root)
    shutil.copytree(dotnet.runtime, runtime, copy_function=os.symlink)
    for name in "host", "shared/Microsoft.AspNetCore.App":
        (tmp_path / name).symlink_to(dotnet.root / name)
    content = (runtime / "libcoreclr.so").read_bytes()
    (runtime / "libcoreclr.so").unlink()
    (runtime / "libcoreclr.so").write_bytes(
        re.sub(rb"@\(#\)Version [\d.]{8}", b"@(#)Version 99.0.100", content)
    )
    host = shutil.copy(dotnet.path, tmp_path)
    stage.scenes += 1
    variables = *dotnet.environment, f"SCENE={stage.scenes}"
    stage.scope.run(
        "env", *variables, host, dotnet.workload("Cart"), "routes", 1, stdin=subprocess.DEVNULL
    )
    stage.daemon.settle()
    assert not any(map(own, user_stacks(stage.daemon, match=stage.match)))
    assert ".NET 99." in stage.daemon.log and "upgrade Smolder" in stage.daemon.log
