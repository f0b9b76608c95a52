"""Python's own frames, against stacks that are known from tests/workloads/python/cart.py."""

import json
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from harness.daemon import Daemon
from harness.programs import ROOT, WORKLOADS, smolder, wait_for, workload
from harness.python import DEBIAN_PYTHON, PYTHONS, python_frames, python_stacks
from harness.scope import Scope
from harness.stacks import TRUNCATED, user_stacks, whole_share
from harness.waiting import PIPES, QUICK

CART = WORKLOADS / "python" / "cart.py"

# From routes() to spin().
ROUTES = {
    ("Cart.total",),
    ("Cart.weight",),
    ("logged.<locals>.wrapper", "Cart.discount"),
    ("Cart.Line.__init__",),
    ("größe", "合計"),
    ("by_key",),
    ("lines",),
    ("handle", "fetch"),
    ("delegate", "catcher"),
    ("recurse",) * 300,
}

CAUSES = {
    "in_sleep (cart.py)": "sleep",
    "in_lock (cart.py)": "lock",
    "in_semaphore (cart.py)": "lock",
    "in_pool_lock (cart.py)": "lock",
    "in_queue (cart.py)": "idle",
    "_worker (thread.py)": "idle",
    "in_pipe (cart.py)": "pipe",
    "in_join (cart.py)": "child",
}


class Interpreter:
    def __init__(self, path):
        self.path = Path(path).resolve()
        show = "import json, sys, sysconfig as s; print(json.dumps([sys.version_info[1], "
        show += "s.get_path('include'), s.get_config_var('Py_GIL_DISABLED')]))"
        self.minor, self.include, self.free_threaded = json.loads(
            subprocess.check_output([path, "-c", show])
        )


INTERPRETERS = [Interpreter(path) for path in PYTHONS]


def each(wanted=lambda python: True):
    return [
        pytest.param(x, id=f"3.{x.minor}{'t' * bool(x.free_threaded)}")
        for x in INTERPRETERS
        if wanted(x)
    ]


WITH_GIL = each(lambda python: not python.free_threaded)


@pytest.fixture(params=each())
def python(request):
    return request.param


class Stage:
    """One daemon for all scenes, each of which is a service of its own."""

    def __init__(self, scope, daemon):
        self.scope, self.daemon = scope, daemon
        self.warm = set()
        self.scenes = 0

    def warm_up(self, program, *scene):
        """Until a new file has been read, stacks through it are unwound from copies, natively."""
        if (program, *scene) not in self.warm:
            self.scope.run(program, CART, *scene)
            self.daemon.settle()
            self.warm.add((program, *scene))

    def start(self, program, *arguments, before=(), **options):
        self.warm_up(program, "compress")
        self.scenes += 1
        self.match = f'{{scene="{self.scenes}"}}'
        command = "env", f"SCENE={self.scenes}", *before, program, *arguments
        return self.scope.start(*command, **options)

    def run(self, *command, **options):
        process = self.start(*command, stdout=subprocess.PIPE, **options)
        output, _ = process.communicate(timeout=300)
        assert process.returncode == 0
        self.daemon.settle()
        return output

    def stacks(self, **params):
        return python_stacks(self.daemon, match=self.match, **params)

    def quality(self, program):
        executables = self.daemon.get("status").json()["executables"]
        (found,) = (x for x in executables if x["path"] == str(program))
        return found

    def native_stacks(self, **params):
        return user_stacks(self.daemon, match=self.match, **params)


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with Scope() as scope:
        flags = "--cgroup", scope.path, *QUICK, "--label-from-env", "scene=SCENE"
        with Daemon(tmp_path_factory.mktemp("python"), *flags) as daemon:
            yield Stage(scope, daemon)


def own(stack):
    return tuple(name.removesuffix(" (cart.py)") for name in stack if name.endswith("(cart.py)"))


def check_routes(stage, minor=sys.version_info[1], copied=0):
    spins = [own(stack) for stack in stage.stacks() if stack[-1:] == ("spin (cart.py)",)]
    expected = {("<module>", "routes", *route, "spin") for route in ROUTES}
    if minor == 9:  # whose own traceback.extract_stack() ends there too
        expected = {stack[2:] if "catcher" in stack else stack for stack in expected}
    assert set(spins) == expected

    stacks = stage.native_stacks()
    ours = Counter({stack: n for stack, n in stacks.items() if own(python_frames(stack))})
    assert whole_share(stacks) > 0.99
    assert sum(n for stack, n in ours.items() if "[python]_[j]" in stack) < 0.01 * ours.total()
    assert {stack[0] for stack in ours} - {TRUNCATED} == {"_start"}
    assert sum(n for stack, n in ours.items() if "_PyEval_EvalFrameDefault" in stack[:-1]) <= copied

    # Native frames stay in place: those that Python calls, and those that call Python.
    def called(stack, *names):
        places = [i for name in names for i, frame in enumerate(stack) if re.match(name, frame)]
        return places == sorted(places) and len(places) >= len(names)

    assert any(called(stack, r"compress \(", "deflate$") for stack in ours)
    assert any(called(s, r"Handle\._run ", "_asyncio|task_step", r"handle \(") for s in ours)
    everything = stage.daemon.folded(match=stage.match)
    assert any(called(stack, r"spin \(", r"do_syscall_64_\[k") for stack in everything)


def test_each_route_is_named_among_the_native_frames(stage, python):
    stage.warm_up(python.path, "routes")
    stage.run(python.path, CART, "routes")
    check_routes(stage, python.minor)
    runtime = stage.quality(python.path)["runtime"]
    assert runtime["supported"] and runtime["note"].startswith(f"CPython 3.{python.minor}")

    frames = stage.daemon.get("profile", match=stage.match).json()["frames"]
    (total,) = (frame for frame in frames if frame["name"] == "Cart.total (cart.py)")
    line = CART.read_text().splitlines().index("    def total(self):") + 1
    assert (total["kind"], total["file"], total["line"]) == ("jit", str(CART), line)


def test_a_shared_library_in_a_container(stage):
    version = f"python3.{sys.version_info[1]}"
    flags = f"-I/usr/include/{version}", f"-l{version}"
    program = workload("python_embedded.c", *flags, name="embedded")
    inside = f'mount -t tmpfs none /mnt; cp {CART} /mnt; exec "$@"'
    before = "unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec", inside, "sh"
    stage.run(program, "/mnt/cart.py", "routes", before=before)
    check_routes(stage)


def test_waiting_threads_keep_their_frames_and_have_their_causes(stage, python):
    def causes():
        found = {}
        waits = stage.daemon.folded(kind="offcpu", match=stage.match, group_by="wait", from_="2s")
        for stack, microseconds in waits.items():
            marks = [name for name in python_frames(stack) if name in CAUSES]
            if marks and microseconds > 900_000:
                found[marks[-1]] = stack[0]
        return len(found) == len(CAUSES) and found

    process = stage.start(python.path, CART, "waits")
    assert wait_for(causes, "each thread to have waited for a bucket") == CAUSES
    process.kill()


@pytest.mark.parametrize("interpreter", WITH_GIL)
def test_waiting_for_the_gil_is_a_lock(stage, interpreter):
    stage.run(interpreter.path, CART, "contend")
    waits = Counter()
    for stack, n in stage.daemon.folded(kind="offcpu", match=stage.match, group_by="wait").items():
        if "spin (cart.py)_[j]" in stack and stack[0] != "runqueue":
            waits[stack[0], "[GIL]" in stack] += n
    # Each of two threads waits while the other has its 0.3 s.
    assert waits["lock", True] > max(0.9 * waits.total(), 150_000), waits


def test_hundreds_of_threads_from_before_the_daemon(scope, start_daemon, python):
    process = scope.start(python.path, CART, "crowd", 400, **PIPES)
    assert process.stdout.readline() == "ready\n"
    daemon = start_daemon("--cgroup", scope.path, *QUICK)
    sleepers = {f"sleeper_{i} (made.py)" for i in range(400)}

    def leaves(kind):
        return {stack[-1] for stack in python_stacks(daemon, kind=kind) if stack}

    wait_for(lambda: leaves("offcpu") >= sleepers, "each thread's own function")
    process.communicate()
    daemon.settle()
    assert ("<module>", "crowd", "Cart.total", "spin") in map(own, python_stacks(daemon))


@pytest.mark.parametrize("interpreter", WITH_GIL)  # the others put off freeing code
def test_a_reused_address_has_its_new_name(stage, interpreter):
    addresses = stage.run(interpreter.path, CART, "reuse", 12).split()
    assert len(set(addresses)) < len(addresses)
    seen = set()
    for stack in stage.daemon.folded(match=stage.match, group_by="thread"):
        seen |= {(stack[0], name) for name in python_frames(stack) if name.startswith("made_")}
    assert seen == {(f"turn_{x}", f"made_{x} (made.py)") for x in "abcdefghijkl"}


def test_workers_that_live_for_a_few_samples_are_named(stage, python):
    began = stage.daemon.get("status").json()["now"]
    stage.run(python.path, CART, "forks", 40)
    stacks = python_stacks(stage.daemon, from_=int(began))
    route = "<module> (cart.py)", "forks (cart.py)", "worker (made.py)", "spin (cart.py)"
    # Were each worker's first sample left native, that would be a third of them.
    assert stacks[route] > 0.8 * 40 * 0.006 * 499
    # While the kernel copies a page that a child shared, nothing can read the names on it.
    readable = (s for s in stage.daemon.folded(from_=int(began)) if "do_wp_page_[k]" not in s)
    assert not [s for s in readable if "forks (cart.py)_[j]" in s and "[python]_[j]" in s]


def test_a_stack_past_the_limit_keeps_its_innermost_frames(stage, python):
    stage.run(python.path, CART, "too_deep")
    spins = [stack for stack in stage.stacks() if stack[-1:] == ("spin (cart.py)",)]
    assert {(stack[0], *set(stack[1:-1])) for stack in spins} == {(TRUNCATED, "recurse (cart.py)")}
    assert min(map(len, spins)) > 150


def test_python_frames_survive_code_that_cannot_be_unwound(stage, python):
    stage.warm_up(python.path, "through_generated_code")
    stage.run(python.path, CART, "through_generated_code")
    (stack,) = (stack for stack in stage.stacks() if stack[-1:] == ("spin (cart.py)",))
    assert stack[0] == TRUNCATED
    assert own(stack) == ("<module>", "through_generated_code", "Cart.total", "spin")


def test_python_frames_survive_wrong_unwind_rules_and_status_blames_those(stage, python):
    library = workload("astray.c", "-shared", name="libastray.so")
    stage.warm_up(python.path, "in_library", library)
    stage.run(python.path, CART, "in_library", library)
    (stack, _), *_ = stage.native_stacks().most_common()
    assert stack == (TRUNCATED, "<module> (cart.py)_[j]", "in_library (cart.py)_[j]", "astray")
    assert str(library) in json.dumps(stage.quality(python.path)["problems"])


def test_the_first_samples_in_a_new_library_have_their_python_frames(stage, python, tmp_path):
    """Its table is late, so these stacks are unwound from copies."""

    def copies():
        return stage.daemon.get("status").json()["unwinding"]["copies"]

    (tmp_path / "new.c").write_text("void burn() { for (volatile int i = 0; i < 1e7; i++); }")
    subprocess.run(["gcc", "-shared", "-o", "new.so", "new.c"], cwd=tmp_path, check=True)
    (tmp_path / "loads.py").write_text(
        "import ctypes, shutil, time\n"
        "def inner(path): ctypes.CDLL(shutil.copy('new.so', path)).burn()\n"
        "while time.process_time() < 0.2: pass\n"
        "for i in range(30): inner(f'./new{i}.so')\n"
    )
    before = copies()
    stage.run(python.path, "loads.py", cwd=tmp_path)
    wait_for(lambda: copies() > before, "the status to count a copy", timeout=15)
    burning = [stack for stack in stage.native_stacks() if stack[-1].startswith("burn")]
    routes = {tuple(x for x in python_frames(stack) if x != TRUNCATED) for stack in burning}
    assert routes == {("<module> (loads.py)", "inner (loads.py)")}
    assert {stack[0] for stack in burning} <= {"_start", TRUNCATED}


def test_corrupt_memory_costs_only_its_own_frames(stage, python):
    stage.run(python.path, CART, "bad_name")
    assert ("<module> (cart.py)", "bad_name (cart.py)", "[python]", "spin (cart.py)") in (
        stage.stacks()
    )
    stage.run(python.path, CART, "endless_threads")
    assert stage.stacks()[(TRUNCATED,)] > 10
    problems = stage.quality(python.path)["problems"]
    assert {"runtime_frame", "runtime_name"} <= {problem["cause"] for problem in problems}


def check_native(stage, program, note):
    stage.run(program, CART, "spin")
    stacks = stage.native_stacks()
    assert whole_share(stacks) > 0.95 and not any("_[j]" in str(stack) for stack in stacks)
    assert any("_PyEval_EvalFrameDefault" in stack for stack in stacks)
    runtime = stage.quality(program)["runtime"]
    assert not runtime["supported"] and re.search(note, runtime["note"])
    assert re.search(note, smolder("status", "--server", stage.daemon.url).stdout)


def test_an_unknown_version_stays_native_and_status_says_why(stage, tmp_path):
    program = Path(shutil.copy(DEBIAN_PYTHON, tmp_path / "future"))
    symbols = subprocess.check_output(["objdump", "-T", program], text=True)
    address = int(re.search(r"^(\w+) .* Py_Version$", symbols, re.MULTILINE)[1], 16)
    sections = subprocess.check_output(["objdump", "-h", program], text=True)
    start, offset = re.search(r" \.rodata +\w+ +(\w+) +\w+ +(\w+)", sections).groups()
    with program.open("r+b") as file:
        file.seek(address - int(start, 16) + int(offset, 16))
        file.write((0x036300F0).to_bytes(4, "little"))
    program.write_bytes(program.read_bytes().replace(b"xdebugpy", b"whatever"))
    check_native(stage, program, r"CPython 3\.99\.0 does not publish.*Upgrade Smolder")


if publishing := each(lambda python: python.minor >= 13):

    def future_release(python, folder, change=lambda words: None):
        """A copy that calls itself 3.99, after a change to the offsets that it publishes."""
        (folder / "bin").mkdir()
        (folder / "lib").symlink_to(python.path.parent.parent / "lib")
        program = Path(shutil.copy(python.path, folder / "bin" / "future"))
        content = bytearray(program.read_bytes())
        start = re.search(rb"xdebugpy...\x03\0{4}", content, re.DOTALL).end()
        words = list(struct.unpack_from("<70Q", content, start))
        change(words)
        struct.pack_into("<71Q", content, start - 8, 0x036300F0, *words)
        program.write_bytes(content)
        return program

    @pytest.mark.parametrize("interpreter", publishing)
    def test_a_later_release_is_read_by_the_layout_it_publishes(stage, interpreter, tmp_path):
        program = future_release(interpreter, tmp_path)
        stage.run(program, CART, "spin")
        assert own(stage.stacks().most_common(1)[0][0]) == ("<module>", "spin")
        runtime = stage.quality(program)["runtime"]
        assert runtime["supported"] and re.match(r"CPython 3\.99\.0.*untested", runtime["note"])

    @pytest.mark.parametrize("interpreter", publishing)
    def test_a_layout_that_is_not_the_processes_is_given_up(stage, interpreter, tmp_path):
        def move_names(words):
            at = next(
                i
                for i in range(30, 66)
                if words[i : i + 4] == list(range(words[i], words[i] + 32, 8))
                and words[i] >= 96
                and words[i + 4] < words[i]
            )
            words[at : at + 4] = [word - 16 for word in words[at : at + 4]]

        program = future_release(interpreter, tmp_path, move_names)
        check_native(stage, program, r"CPython 3\.99\.0 is not laid out.*Upgrade Smolder")


if with_trampolines := each(lambda python: python.minor >= 12):

    @pytest.mark.parametrize("interpreter", with_trampolines)
    def test_perf_trampolines_change_nothing(stage, interpreter):
        def copies():
            return stage.daemon.get("status").json()["unwinding"]["copies"]

        stage.warm_up(interpreter.path, "routes")
        before = copies()
        stage.run(interpreter.path, "-Xperf", CART, "routes")
        Path(f"/tmp/perf-{stage.scope.processes[-1].pid}.map").unlink()
        # A library's first sample is unwound from a copy, where the perf map names each trampoline.
        check_routes(stage, interpreter.minor, copied=copies() - before)


def numbers_from(*command, **options):
    lines = subprocess.check_output(command, **options).decode().splitlines()
    return {name: int(value) for name, value in map(str.split, lines)}


def test_offsets_are_those_of_the_headers(python):
    flags = "-w", f"-I{python.include}", f"-I{python.include}/internal"
    theirs = numbers_from(workload("python_layout.c", *flags))
    if python.minor >= 13:
        dump = "import ctypes as c, os; "
        dump += "os.write(1, (c.c_char * 4096).in_dll(c.pythonapi, '_PyRuntime'))"
        reader = workload("published_layout.c", f"-I{ROOT}", f"-I{ROOT}/daemon")
        ours = numbers_from(reader, input=subprocess.check_output([python.path, "-c", dump]))
    else:
        source = (ROOT / "daemon/runtimes/python/layouts.c").read_text()
        row = re.search(rf"\[{python.minor}\] = {{(.*?)}}", source, re.DOTALL)[1]
        ours = {name: int(value) for name, value in re.findall(r"\.(\w+) = (\d+)", row)}
    header = (ROOT / "bpf/runtimes/python/layout.h").read_text()
    ours |= {k: int(v) for k, v in re.findall(r"#define (\w+)\s+(\d+)", header) if k in theirs}
    assert ours == theirs


if unqualified := each(lambda python: python.minor < 11):

    @pytest.mark.parametrize("python", unqualified)
    def test_source_is_read_with_the_processes_own_rights(stage, python):
        """These versions take a method's class from its source. Both files define it."""
        become = "import os; os.setgroups([]); os.setgid(65534); os.setuid(65534)"
        method = "    def spin():\n        for _ in range(10_000_000): pass\n"
        code = f"class Compiled:\n{method}Compiled.spin()"
        with tempfile.TemporaryDirectory() as folder:
            Path(folder).chmod(0o755)
            script = [become]
            for name, mode in ("Secret", 0o600), ("Public", 0o644):
                source = Path(folder) / f"{name.lower()}.py"
                source.write_text(f"class {name}:\n{method}")
                source.chmod(mode)
                script.append(f"exec(compile({code!r}, {str(source)!r}, 'exec'))")
            stage.run(python.path, "-c", "; ".join(script))
        names = {name for stack in stage.stacks() for name in stack if "spin" in name}
        assert names == {"spin (secret.py)", "Public.spin (public.py)"}
