"""JavaScript frames, against stacks that are known from tests/workloads/node/cart.js."""

import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness.daemon import Daemon
from harness.elf import misreport
from harness.node import NODES, Node, frames_in, is_whole_and_named, share
from harness.programs import WORKLOADS, wait_for, workload
from harness.scope import Scope
from harness.stacks import TRUNCATED, quality, user_stacks, whole_share
from harness.waiting import PIPES, QUICK

CART = WORKLOADS / "node" / "cart.js"

# From the function that routes() repeats, to spin().
ROUTES = {
    ("Cart.total",),
    ("Cart.get weight",),
    ("Cart.empty",),
    ("Cart.taxed", "Cart.#tax"),
    ("Cart.nested", "inner"),
    ("Cart",),
    ("Shelf.count",),
    ("Legacy.price",),
    ("größe", "合計"),
    ("byKey",),
    ("lines",),
    ("reviver",),
    ("recurse",) * 200,
}

TIERS = {
    "optimised": (),
    "interpreted": ("--no-opt", "--no-sparkplug"),
    "baseline": ("--no-opt", "--always-sparkplug"),
    "maglev": ("--maglev", "--no-turbofan"),
}

BUILDS = [Node(path) for path in NODES]


@pytest.fixture(params=BUILDS, ids=lambda node: node.version)
def node(request):
    return request.param


class Stage:
    """One daemon for all scenes, each of which has a label of its own."""

    def __init__(self, scope, daemon):
        self.scope, self.daemon = scope, daemon
        self.warm = set()
        self.scenes = 0

    def start(self, node, scene, *flags, before=(), script=CART, **options):
        # Until a new file has been read, its stacks are unwound from copies, natively.
        while node not in self.warm:
            self.scenes += 1
            self.scope.run("env", f"SCENE={self.scenes}", node.path, CART, "otherCode")
            self.daemon.settle()
            assert self.scenes < 200, "no JavaScript frame came"
            if any(map(own, self.stacks())):
                self.warm.add(node)
        self.scenes += 1
        command = "env", f"SCENE={self.scenes}", *before, node.path, *flags, script, scene
        return self.scope.start(*command, **options)

    def run(self, *arguments, **options):
        process = self.start(*arguments, stdout=subprocess.PIPE, **options)
        output, _ = process.communicate(timeout=300)
        assert process.returncode == 0
        self.daemon.settle()
        return output

    @property
    def match(self):
        return f'{{scene="{self.scenes}"}}'

    def stacks(self, **params):
        return user_stacks(self.daemon, match=self.match, **params)


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with Scope() as scope:
        flags = "--cgroup", scope.path, *QUICK, "--label-from-env", "scene=SCENE"
        with Daemon(tmp_path_factory.mktemp("node"), *flags) as daemon:
            yield Stage(scope, daemon)


def own(stack):
    return frames_in("cart.js", stack)


def check_routes(stacks):
    expected = {("<module>", "routes", "repeat", "<anonymous>", *x, "spin") for x in ROUTES}
    expected.add(("handle", "repeat", "spin"))
    spins = Counter()
    for stack, samples in stacks.items():
        if own(stack)[-1:] == ("spin",):
            spins[own(stack)] += samples
    assert not expected - set(spins), [own(s) for s in stacks if not is_whole_and_named(s)]
    assert share(spins, expected.__contains__) > 0.97, set(spins) - expected
    assert share(stacks, is_whole_and_named) > 0.95
    assert {stack[0] for stack in stacks if own(stack)} - {TRUNCATED} == {"_start"}


@pytest.mark.parametrize(
    ("node", "tier"),
    [
        pytest.param(node, tier, id=f"{node.version}-{tier}")
        for node in BUILDS
        for tier in TIERS
        if tier != "maglev" or node.has_maglev
    ],
)
def test_each_route_has_the_same_frames_in_each_tier(stage, node, tier):
    lower = node.without_maglev if tier in ("interpreted", "baseline") else ()
    stage.run(node, "routes", *lower, *TIERS[tier])
    stacks = stage.stacks()
    check_routes(stacks)

    # Native frames stay in place, between JavaScript's too. Those of the tier are left out.
    def between(stack, outer, inner):
        return " ".join(stack[stack.index(outer) : stack.index(inner)])

    revived = [s for s in stacks if own(s)[-2:] == ("reviver", "spin") and s[0] != TRUNCATED]
    assert all("Json" in between(s, "routes (cart.js)_[j]", "spin (cart.js)_[j]") for s in revived)
    assert not [s for s in stacks if re.search("Builtins_(Interpreter|JSEntry|CEntry)", str(s))]

    runtimes = [x.get("runtime") for x in stage.daemon.get("status").json()["executables"]]
    assert any(x and x["supported"] and x["note"].startswith(f"V8 {node.v8} ") for x in runtimes)
    frames = stage.daemon.get("profile", match=stage.match).json()["frames"]
    for name, start in ("Cart.total", "  total() {"), ("byKey", "function byKey(a, b) {"):
        (frame,) = (frame for frame in frames if frame["name"] == f"{name} (cart.js)")
        line = CART.read_text().splitlines().index(start) + 1
        assert (frame["kind"], frame["file"], frame["line"]) == ("jit", str(CART), line)


def test_in_a_container_and_under_coverage(stage, node):
    """Coverage puts the debugger's object between each function and its script."""
    inside = f'mount -t tmpfs none /mnt; cp {CART} /mnt; echo \'{{"type":"module"}}\' '
    inside += '>/mnt/package.json; NODE_V8_COVERAGE=/mnt exec "$@"'
    before = "unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec", inside, "sh"
    stage.run(node, "routes", *node.without_maglev, before=before, script="/mnt/cart.js")
    check_routes(stage.stacks())


def test_inlined_functions_keep_their_frames_and_their_time(stage, node):
    trace = stage.run(node, "inlined", "--trace-turbo-inlining")
    for name in "heavy", "middle", "light":
        assert re.search(rf"^Inlining .*<SharedFunctionInfo {name}>.* into ", trace, re.MULTILINE)
    stacks = Counter({s: n for s, n in stage.stacks().items() if "outer" in own(s)})
    heavy = share(stacks, lambda s: own(s)[2:] == ("repeat", "outer", "heavy"))
    light = share(stacks, lambda s: own(s)[2:] == ("repeat", "outer", "middle", "light"))
    assert heavy + light > 0.9
    assert 0.12 < light < 0.4  # it has a quarter of the rounds


def test_names_hold_while_the_garbage_collector_moves_everything(stage, node):
    stage.run(node, "churn", "--expose-gc", "--compact-on-every-full-gc")
    seen = set()
    for stack in stage.daemon.folded(match=stage.match, group_by="thread"):
        seen |= {(stack[0], name) for name in stack if name.startswith("made_")}
    assert seen == {(f"turn_{x}", f"made_{x} ({x * 9}.js)_[j]") for x in "abcdefghijkl"}

    stacks = stage.stacks()
    assert share(stacks, is_whole_and_named) > 0.95
    collecting = Counter({s: n for s, n in stacks.items() if "Heap::CollectGarbage" in str(s)})
    assert share(collecting, lambda stack: stack.count("[GC]") == 1) == 1
    assert share(collecting, lambda stack: "churn" in own(stack)) > 0.5
    assert any("[GC]" in stack and stack[0] != "_start" for stack in stacks)


def test_compilation_is_marked(stage, node):
    stage.run(node, "compiling")
    stacks = stage.stacks()
    parsing = Counter({s: n for s, n in stacks.items() if "Parser::ParseProgram" in str(s)})
    assert share(parsing, lambda stack: stack.count("[compile]") == 1) > 0.95
    assert any("[compile]" in stack and "compiling" in own(stack) for stack in stacks)


def test_each_worker_has_its_own_names(stage, node):
    stage.run(node, "workers")
    stacks = Counter({s: n for s, n in stage.stacks().items() if frames_in("made.js", s)})
    assert whole_share(stacks) > 0.95
    for name in "north", "south":
        assert 0.25 < share(stacks, lambda s, name=name: frames_in("made.js", s) == (name,)) < 0.75


def test_webassembly_and_regular_expressions_are_marked(stage, node):
    stage.run(node, "otherCode", *node.without_maglev)
    stacks = stage.stacks()
    for caller, mark in ("count", "[wasm]_[j]"), ("match", "[regexp]_[j]"):
        below = Counter({s: n for s, n in stacks.items() if own(s)[-1:] == (caller,)})
        assert share(below, lambda s, mark=mark: is_whole_and_named(s) and s[-1] == mark) > 0.6


def test_waits_from_before_the_daemon_and_after(scope, start_daemon, node):
    process = scope.start(node.path, CART, "waits", **PIPES)
    assert process.stdout.readline() == "ready\n"
    daemon = start_daemon("--cgroup", scope.path, *QUICK)

    def time_in(function, **params):
        waits = daemon.folded(kind="offcpu", **params)
        route = "<module>", "waits", function
        whole = {stack: n for stack, n in waits.items() if stack[0].startswith("_start")}
        return sum(n for stack, n in whole.items() if own(stack) == route)

    wait_for(lambda: time_in("inPipe") > 500_000, "the blocked thread's frames")
    print(file=process.stdin, flush=True)
    wait_for(lambda: time_in("inAtomics", match='{wait="lock"}') > 200_000, "the last wait")
    assert time_in("inChild") > 280_000


def test_a_stack_past_the_limit_keeps_its_innermost_frames(stage, node):
    stage.run(node, "tooDeep")
    deep = [stack for stack in stage.stacks() if own(stack)[-2:] == ("recurse", "spin")]
    assert deep
    for stack in deep:
        assert stack[0] == TRUNCATED and set(own(stack)[:-1]) == {"recurse"} and len(stack) > 500


def test_corrupt_memory_costs_only_its_own_frame(stage, node):
    process = stage.start(node, "exposed", "--allow-natives-syntax", "--no-opt", **PIPES)
    output = ""
    while not output.endswith("ready\n"):
        output += process.stdout.readline() or pytest.fail(output)
    shared = int(re.search(r"shared_info: (\w+) <SharedFunctionInfo victim>", output)[1], 16)
    with Path(f"/proc/{process.pid}/mem").open("r+b", buffering=0) as memory:
        memory.seek(shared - 1)
        memory.write((0x1001).to_bytes(8, "little"))
    marked = "exposed (cart.js)_[j]", "[node]_[j]", "spin (cart.js)_[j]"
    wait_for(lambda: any(s[0] == "_start" and s[-3:] == marked for s in stage.stacks()), "a mark")
    process.kill()


def test_an_unknown_version_stays_native_and_status_says_why(stage):
    program = workload("future_v8.c", "-rdynamic")
    stage.scope.run(program)
    stage.daemon.settle()
    stacks = user_stacks(stage.daemon, match=f'{{service="{program.name}"}}')
    assert whole_share(stacks) > 0.95 and any("main" in stack for stack in stacks)
    assert "_[j]" not in str(stacks)
    runtime = quality(stage.daemon, program.name)["runtime"]
    assert not runtime["supported"]
    assert re.match(r"V8 99\.1 has no usable v8dbg_.*--perf-basic-prof", runtime["note"])


def relabelled(node, folder, major, minor):
    """A copy whose V8 claims another version, as a command that `env` can run."""
    libraries = subprocess.check_output(["ldd", node.path], text=True)
    library = re.search(r"=> (\S*libnode\S*)", libraries)
    copy = Path(shutil.copy(library[1] if library else node.path, folder))
    symbol = "_ZN2v88internal7Version6{}_E".format
    misreport(copy, {symbol("major"): major, symbol("minor"): minor})
    return (f"LD_PRELOAD={copy}", node.path) if library else (copy,)


def run_relabelled(stage, command, is_done):
    stage.scenes += 1
    script = "function spin() { for (;;); } setTimeout(spin)"
    process = stage.scope.start("env", f"SCENE={stage.scenes}", *command, "-e", script)

    def runtime():
        assert process.poll() is None
        executables = stage.daemon.get("status").json()["executables"]
        notes = (x["runtime"] for x in executables if "runtime" in x)
        return next(filter(is_done, notes), None)

    found = wait_for(runtime, "a verdict on the layout")
    wait_for(lambda: stage.stacks().total() > 300, "more samples")
    process.kill()
    return found


def test_a_later_release_is_read_once_its_layout_is_checked(stage, node, tmp_path):
    major = int(node.v8.split(".")[0])
    command = relabelled(node, tmp_path, major, 9)
    checked = rf"V8 {major}\.9, which is untested"
    assert run_relabelled(stage, command, lambda x: re.match(checked, x["note"]))["supported"]
    assert share(stage.stacks(), lambda stack: "spin ([eval])_[j]" in stack) > 0.3


def test_a_layout_that_is_not_the_processes_is_given_up(stage, node, tmp_path):
    """V8 13 moved the members of a scope, and publishes no offsets for them."""
    major = 99 if int(node.v8.split(".")[0]) < 13 else 12
    command = relabelled(node, tmp_path, major, 8)
    failed = rf"V8 {major}\.8 is not laid out"
    assert not run_relabelled(stage, command, lambda x: re.match(failed, x["note"]))["supported"]
    assert not any(frames_in("[eval]", stack) for stack in stage.stacks())
