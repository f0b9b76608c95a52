"""Ruby's own frames, against stacks that are known from tests/workloads/ruby/cart.rb."""

import os
import re
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import servers
from harness.daemon import Daemon
from harness.elf import build_id
from harness.programs import WORKLOADS, smolder, wait_for
from harness.running_lines import Stage, lines_in, marks
from harness.scope import Scope
from harness.stacks import in_order, user_stacks, whole_share
from harness.waiting import PIPES, QUICK

CART = WORKLOADS / "ruby" / "cart.rb"
DEBIAN_RUBY = "/usr/bin/ruby"
YJIT = "--yjit", "--yjit-call-threshold=1"

# From routes() to spin(), as Ruby 3.4's backtraces spell them.
ROUTES = {
    ("Cart#total",),
    ("Cart.build",),
    ("Cart::Line#initialize",),
    ("Taxed#tax",),
    ("Cart#größe",),
    ("Cart#generated",),
    ("Cart#lines", "block in Cart#lines", "block (2 levels) in Cart#lines"),
    ("Cart#twice", "block in Cart#twice"),
    ("Cart#by_key", "block in Cart#by_key"),
    ("Cart#failing", "rescue in Cart#failing"),
    ("Cart#matched",),
    ("Cart#_cart_html_erb",),
    ("Object#recurse",) * 300,
    (),  # through long.rb
}
OWN_STACKS = {("block in Object#routes", f"Object#in_{x}") for x in ("fiber", "thread")}

CAUSES = {
    "in_sleep": "sleep",
    "sleep_under_lock": "sleep",
    "in_mutex": "lock",
    "in_monitor": "lock",
    "in_queue": "idle",
    "in_pipe": "pipe",
    "in_join": "child",
    "in_child": "child",
}


class Ruby:
    def __init__(self, path):
        self.path = Path(path).resolve()
        show = "puts RUBY_VERSION, File.read('/proc/self/maps')[%r{/\\S*libruby\\S*}], $:.join(':')"
        shown = subprocess.check_output([path, "-e", show], text=True)
        self.version, library, self.load_path = shown.split()
        self.library = Path(library)
        banner = subprocess.run([path, "--yjit", "-v"], capture_output=True, text=True).stdout
        self.has_yjit = "+YJIT" in banner

    def with_library(self, folder, change):
        """The start of a command that runs it with a changed copy of its library."""
        headers = subprocess.check_output(["objdump", "-p", self.library], text=True)
        copy = Path(shutil.copy(self.library, folder / re.search(r"SONAME +(\S+)", headers)[1]))
        change(copy)
        paths = f"LD_LIBRARY_PATH={self.library.parent}", f"RUBYLIB={self.load_path}"
        return "env", f"LD_PRELOAD={copy}", *paths, self.path


# `make test-ruby` names the others.
RUBIES = [Ruby(path) for path in os.environ.get("RUBIES", DEBIAN_RUBY).split()]


@pytest.fixture(params=RUBIES, ids=lambda ruby: ruby.version)
def ruby(request):
    return request.param


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    """Its daemon loads the reader only when the first Ruby starts."""
    with Scope() as scope:
        flags = "--cgroup", scope.path, *QUICK, "--label-from-env", "scene=SCENE"
        with Daemon(tmp_path_factory.mktemp("ruby"), *flags) as daemon:
            yield Stage(scope, daemon)


def own(stack):
    found = (re.fullmatch(r"(.*) \(cart\.rb(:\d+)?\)_\[j\]", name) for name in stack)
    return tuple(x[1] for x in found if x)


def check_routes(stage, jit=False):
    stacks = user_stacks(stage.daemon, match=stage.match)
    ours = Counter({stack: n for stack, n in stacks.items() if len(own(stack)) > 2})
    spins = {own(stack) for stack in ours if own(stack)[-1] == "Object#spin"}
    expected = {("<main>", "Object#routes", *route) for route in ROUTES} | OWN_STACKS
    assert spins == {(*stack, "Object#spin") for stack in expected}
    assert whole_share(ours) > 0.95
    unnamed = r"\[ruby\]|\[jit\]|libruby|vm_exec"
    assert sum(n for s, n in ours.items() if re.search(unnamed, str(s))) < 0.01 * ours.total()

    # Native frames stay in place: those that Ruby calls, and those that call Ruby.
    assert any(in_order(s, "Object#compress", r"Zlib\.deflate \(<cfunc>", "deflate$") for s in ours)
    assert any(in_order(s, "ruby_run_node", "<main>", "Object#routes") for s in ours)
    sorting = [s for s in ours if "block in Cart#by_key" in own(s)]
    assert all(in_order(s, "Cart#by_key", "Enumerable#sort_by", "block in") for s in sorting)
    assert jit or any(in_order(s, "Cart#twice", "rb_ary_each", "block in") for s in ours)

    line, placed = marks(CART), stage.stacks()
    lines = lines_in(CART, placed)
    total = next(s for s, _ in lines.most_common() if s[:2] == (line["scene"], line["total"]))
    assert jit or total[-1] == line["spinning"]
    assert {
        x.line
        for s in placed
        if s[-1].function.startswith("Object#spin")
        for x in s
        if x.file == "long.rb"
    } == {5002}
    blocks = {name for stack in ours for name in stack if name.startswith("block in Cart#twice")}
    assert blocks == {f"block in Cart#twice (cart.rb:{line[x]})_[j]" for x in ("first", "second")}


def note_for(daemon, ruby):
    executables = daemon.get("status").json()["executables"]
    return next(x["runtime"] for x in executables if x["path"] == str(ruby.path))


def test_each_route_is_named_among_the_native_frames(stage, ruby):
    stage.run(ruby.path, CART, "routes")
    check_routes(stage)
    runtime = note_for(stage.daemon, ruby)
    assert runtime["supported"] and runtime["note"] == f"Ruby {ruby.version}"

    frames = stage.daemon.get("profile", match=stage.match).json()["frames"]
    owners = {frame["name"]: frame["code"] for frame in frames}
    assert owners["Cart#total (cart.rb)"] == "own"
    assert owners["Zlib.deflate (<cfunc>)"] == "runtime"


@pytest.mark.parametrize("jitted", [x for x in RUBIES if x.has_yjit], ids=lambda x: x.version)
def test_a_stripped_build_with_yjit_in_a_container(stage, jitted, tmp_path):
    command = jitted.with_library(tmp_path, lambda copy: subprocess.check_call(["strip", copy]))
    inside = f'mount -t tmpfs none /mnt; cp {CART} /mnt; exec "$@"'
    before = "unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec", inside, "sh"
    stage.run(*before, *command, *YJIT, "/mnt/cart.rb", "routes")
    check_routes(stage, jit=True)


def waits(stage):
    return stage.daemon.folded(kind="offcpu", match=stage.match, group_by="wait")


def test_waiting_threads_keep_their_frames_and_have_their_causes(stage, ruby):
    stage.run(ruby.path, CART, "waits")
    time = Counter()
    for stack, microseconds in waits(stage).items():
        for name in CAUSES:
            if f"Object#{name}" in own(stack) and stack[0] != "runqueue":
                time[name, stack[0]] += microseconds
    assert {name: cause for (name, cause), n in time.items() if n > 500_000} == CAUSES


def test_waiting_for_the_gvl_is_a_lock_and_not_more_sleep(stage, ruby):
    late = float(stage.run(ruby.path, CART, "contend")) * 1e6
    time = Counter()
    for stack, microseconds in waits(stage).items():
        if "Object#nap" in own(stack):
            time[stack[0], "[GVL]" in stack] += microseconds
    queued = time["runqueue", False] + time["runqueue", True]
    assert time["lock", True] + queued == pytest.approx(late, rel=0.2), time
    assert time["lock", True] > 2 * time["sleep", False] > 0, time


def test_collecting_garbage_has_the_share_that_ruby_measures(stage, ruby):
    share = float(stage.run(ruby.path, CART, "garbage"))
    time = Counter()
    for stack, n in stage.daemon.folded(match=stage.match).items():
        if "Object#litter" in own(stack):
            time["[GC]" in stack] += n
    assert share > 0.2 and time[True] / time.total() == pytest.approx(share, abs=0.15)


def test_a_reused_address_has_its_new_name(stage, ruby):
    stage.run(ruby.path, CART, "reuse")
    seen = set()
    for stack in stage.daemon.folded(match=stage.match, group_by="thread"):
        seen |= {(stack[0], name) for name in stack if name.startswith("made_")}
    assert len(seen) > 6
    assert seen <= {(f"turn_{x}", f"made_{x} (made.rb)_[j]") for x in "abcdefghijkl"}


def test_a_puma_server_has_its_own_code_its_waits_and_a_release(stage):
    server = servers.puma(stage.scope)
    server.wait_until_listening()

    def waits(**params):
        return stage.daemon.folded(kind="offcpu", match=server.match, group_by="wait", **params)

    wait_for(lambda: "Puma::ThreadPool" in str(waits(idle="show")), "Puma's frames", timeout=120)
    server.get("/products")  # the first requests would wait for each other's autoloads
    stage.daemon.settle()
    window = {"from_": int(stage.daemon.get("status").json()["last_bucket_end"])}
    with ThreadPoolExecutor(3) as clients:
        list(clients.map(server.get, ["/reserve"] * 12))
    for _ in range(150):
        server.get("/search?q=tea")
    stage.daemon.settle()
    server.process.kill()

    causes = Counter()
    for stack, microseconds in waits(**window).items():
        causes[stack[0], "Shop#reserve (config.ru)_[j]" in stack] += microseconds
    assert causes["lock", True] > 200_000 and causes["sleep", True] > 500_000, causes
    others = sum(causes[cause, False] for cause in ("child", "sleep", "result"))
    assert others < 0.05 * causes["idle", False], causes

    stacks = user_stacks(stage.daemon, match=server.match, **window)
    route = "Puma::ThreadPool#", "Sinatra::Base#call", "Shop#search", "Product#matches"
    assert any("Tilt::CompiledTemplates#__tilt (" in str(stack) for stack in stacks)
    assert whole_share(stacks) > 0.95 and any(in_order(stack, *route) for stack in stacks)
    frames = stage.daemon.get("profile", match=server.match, **window).json()["frames"]
    owners = {frame["name"]: frame["code"] for frame in frames}
    assert owners["Shop#search (config.ru)"] == "own"
    assert owners["Sinatra::Base#call (base.rb)"] == "library"
    releases = stage.daemon.get("labels/release/values", match=server.match, **window).json()
    (release,) = releases["values"]
    assert build_id(DEBIAN_RUBY)[:12] not in str(release)


def test_a_process_from_before_the_daemon_has_frames_from_the_first_bucket(scope, start_daemon):
    process = scope.start(RUBIES[0].path, "-e", "def idle = gets; $>.syswrite '\n'; idle", **PIPES)
    process.stdout.readline()
    daemon = start_daemon("--cgroup", scope.path, *QUICK)
    stacks = wait_for(lambda: daemon.folded(kind="offcpu"), "a bucket")
    assert any("Object#idle (-e)_[j]" in stack for stack in stacks)
    assert not any("libruby" in str(s) for s in stacks if "ruby_run_node" in s)


def test_a_short_script_is_recorded_with_its_frames(tmp_path):
    smolder("record", "-o", tmp_path / "out.folded", "--", RUBIES[0].path, CART, "forks")
    assert "Cart.build (cart.rb)_[j];Object#spin" in (tmp_path / "out.folded").read_text()


def test_an_unknown_version_stays_native_and_says_why(tmp_path):
    ruby = RUBIES[0]

    def relabel(copy):
        symbols = subprocess.check_output(["objdump", "-T", copy], text=True)
        with copy.open("r+b") as file:
            file.seek(int(re.search(r"^(\w+) .* ruby_version$", symbols, re.MULTILINE)[1], 16))
            file.write(b"9.9.9")

    command = *ruby.with_library(tmp_path, relabel), "--disable-gems", CART, "forks"
    done = smolder("record", "-o", tmp_path / "out.folded", "--", *command)
    assert "Ruby 9.9.9 is newer than Smolder knows" in done.stderr
    stacks = (tmp_path / "out.folded").read_text()
    assert "ruby_run_node" in stacks and "_[j]" not in stacks
