"""Frames get the right names, from the right file, whatever has become of the file or process."""

import os
import pwd
import re
import shutil
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

from harness import folded
from harness.elf import build_id, split_debug
from harness.programs import smolder, wait_for, workload
from harness.servers import free_port
from harness.stacks import quality, user_stacks, whole_share

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
FAST = ("--bucket", "1s", "--frequency", 499)


def version(name, *flags):
    """The workload with its hot function renamed, and nothing else moved."""
    return workload("named.c", f"-DHOT={name}", *flags, name="app")


def share(stacks, name):
    return folded.under(stacks, name) / max(folded.total(stacks), 1)


def names(stacks, pattern):
    return {name for stack in stacks for name in stack if re.search(pattern, name)}


def of(daemon, label, value):
    return daemon.folded(match=f'{{{label}="{value}"}}')


def await_frame(daemon, name):
    wait_for(lambda: folded.under(daemon.folded(), name), f"the frame {name}", timeout=120)


def test_inlined_functions_are_frames_and_a_gap_has_no_name(scope, profiler, tmp_path):
    program = workload("named.c", "-g")
    scope.run(program, 0.3)
    scope.run(shutil.copy(workload("named.c"), tmp_path / "gap"), 0.3, "gap")
    profiler.settle()
    chain = ("main", "hot_function", "outer_inlined_[i]", "inner_inlined_[i]")
    stacks = of(profiler, "service", "named")
    assert sum(w for s, w in stacks.items() if s[-4:] == chain) > 0.7 * folded.total(stacks)

    symbols = subprocess.check_output(["nm", tmp_path / "gap"], text=True)
    start = int(re.search(r"(\w+) t before_gap", symbols)[1], 16) + 2
    assert share(of(profiler, "service", "gap"), f"gap+{start:#x}") > 0.7


def test_status_says_how_to_name_a_stripped_program(scope, start_daemon, tmp_path):
    full = workload("named.c", "-g")
    daemon = start_daemon("--cgroup", scope.path, *FAST, "--debug-dir", tmp_path / "debug")
    scope.start(split_debug(full, tmp_path / "app", tmp_path / "elsewhere"), 600)

    def remedies():
        listed = daemon.get("status").json().get("executables", [])
        return " ".join(problem["remedy"] for each in listed for problem in each["problems"])

    wait_for(lambda: build_id(full)[2:] in remedies(), "a remedy")
    (tmp_path / "elsewhere").rename(tmp_path / "debug")
    await_frame(daemon, "inner_inlined_[i]")


def test_status_names_the_debug_package_of_a_program_that_has_ended(scope, profiler):
    scope.run("sh", "-c", "head -c 500000 /usr/bin/perl | xz >/dev/null")
    profiler.settle()
    owner = subprocess.check_output(["dpkg", "-S", "*/liblzma.so.5"], text=True).split(":")[0]

    def remedies():
        return " ".join(problem["remedy"] for problem in quality(profiler, "xz")["problems"])

    wait_for(lambda: f"Install {owner}-dbgsym" in remedies(), "the package")


def test_each_process_has_its_own_versions_names(scope, start_daemon, tmp_path):
    """Three are gone from the path before the daemon starts, and three more after."""
    path = tmp_path / "app"
    pids = {}

    def start(name, program=path, **options):
        process = scope.start(program, 600, **options)
        running = Path(f"/proc/{process.pid}/cmdline")
        wait_for(lambda: running.read_text().startswith(str(program)), "the exec")
        pids[name] = process.pid

    def start_three(when):
        shutil.copy(version(f"hot_replaced_{when}"), path)
        start(f"hot_replaced_{when}")
        Path(shutil.copy(version(f"hot_deleted_{when}"), tmp_path / "next")).rename(path)
        start(f"hot_deleted_{when}")
        path.unlink()
        with open(os.memfd_create("app"), "wb") as memory:
            memory.write(version(f"hot_memfd_{when}").read_bytes())
            memory.flush()
            fd = os.open(f"/proc/self/fd/{memory.fileno()}", os.O_RDONLY)
        shutil.copy(version("hot_never_run"), path)
        start(f"hot_memfd_{when}", f"/proc/{os.getpid()}/fd/{fd}")
        os.close(fd)

    start_three("before")
    daemon = start_daemon("--cgroup", scope.path, *FAST)
    start_three("after")
    for name, pid in pids.items():
        wait_for(lambda n=name, p=pid: folded.under(of(daemon, "pid", p), n), name)
        assert names(of(daemon, "pid", pid), "^hot_") == {name}


def test_a_program_overwritten_in_place_has_its_new_names(scope, profiler, tmp_path):
    builds = ("hot_one", "hot_two")
    for name in builds:
        scope.run(shutil.copy(version(name), tmp_path / "app"), 0.3, below=f"{name}.service")
    profiler.settle()
    for name in builds:
        assert names(of(profiler, "service", name), "^hot_") == {name}


def test_one_path_in_a_container_and_outside_has_two_sets_of_names(scope, profiler, tmp_path):
    """The container's copy is stripped, on overlayfs, and only its own root has the debug file."""
    path = tmp_path / "bin" / "app"
    inside, outside = version("hot_inside", "-static"), version("hot_outside", "-static")
    for folder in ("bin", "root", "empty", f"image{path.parent}"):
        (tmp_path / folder).mkdir(parents=True)
    split_debug(inside, Path(f"{tmp_path}/image{path}"), tmp_path / "image/usr/lib/debug")
    enter = f"mount -t overlay none -o lowerdir=image:empty root && exec chroot root {path} 0.5"
    contained = ("unshare", "--mount", "--pid", "--fork", "sh", "-c", enter)
    scope.run(*contained, cwd=tmp_path, below="inside.service")
    scope.run(shutil.copy(outside, path), 0.3)
    profiler.settle()
    assert names(of(profiler, "service", "inside"), "^hot_") == {"hot_inside"}
    assert names(of(profiler, "service", "app"), "^hot_") == {"hot_outside"}


@pytest.mark.parametrize("flags", ["-pie", "-no-pie", "-fuse-ld=lld"])
def test_code_that_is_moved_to_anonymous_memory_keeps_its_names(scope, profiler, flags):
    scope.run(workload("moved_code.c", flags))
    profiler.settle()
    stacks = user_stacks(profiler, match='{comm="moved_code"}')
    assert whole_share(stacks) == 1
    route = "main", "moved_caller", "moved_leaf"
    assert sum(n for stack, n in stacks.items() if stack[-3:] == route) > 0.9 * stacks.total()


def test_programs_started_through_the_loader_are_their_own_services(scope, profiler):
    programs = {
        name: workload("named.c", f"-DHOT=hot_{name}", name=name) for name in ("shop", "tax")
    }
    for program in programs.values():
        headers = subprocess.check_output(["readelf", "-l", program], text=True)
        scope.run(re.search(r"interpreter: (.*)\]", headers)[1], program, 0.3)
    profiler.settle()
    for name, program in programs.items():
        match = f'{{service="{name}",release="{build_id(program)[:12]}"}}'
        assert (
            folded.under(profiler.folded(match=match), f"hot_{name}")
            == folded.under(profiler.folded(), f"hot_{name}")
            > 0
        )


def lifetime(name, *flags):
    return workload("lifetimes.c", f"-DHOT=hot_{name}", "-no-pie", *flags, name=name)


def test_no_sample_gets_another_images_names(scope, profiler):
    one, two, six, old, new = map(lifetime, ("one", "two", "six", "old", "new"))
    scope.run(one, "exec", two, "exec", six, "fork")
    scope.run(one, "reuse", old, new)
    profiler.settle()
    for name in ("one", "two", "six", "old", "new"):
        assert names(of(profiler, "service", name), "^hot_") == {f"hot_{name}"}
    assert share(of(profiler, "service", "six"), "hot_six") > 0.8


def test_a_worker_that_outlives_main_is_named_in_a_library_that_it_loads(scope, profiler):
    program = lifetime("host")
    library = workload("lifetimes.c", "-DHOT=hot_library", "-shared", "-fPIC", name="plugin.so")
    scope.run(program, "orphan", library)
    profiler.settle()
    assert share(of(profiler, "release", build_id(program)[:12]), "hot_library") > 0.7


def test_bpf_programs_that_come_and_go_have_their_own_names(scope, profiler):
    scope.run(workload("kernel_churn.c"), 10, "bpf", "apple", "pear")
    profiler.settle()
    for name in ("apple", "pear"):
        stacks = of(profiler, "thread", name)
        (frame,) = names(stacks, r"^bpf_prog_[0-9a-f]{16}_(apple|pear)")
        assert frame.endswith(f"_{name}_[k]")
        assert share(stacks, frame) > 0.6


def test_a_jit_reuses_an_address_and_earlier_samples_keep_their_name(scope, profiler):
    with workload("toy_jit.c").open("rb") as program:
        # Its own /tmp and its own pids, as in a container.
        private = f"mount -t tmpfs none /tmp && exec /proc/self/fd/{program.fileno()}"
        enter = ("unshare", "--mount", "--pid", "--fork", "sh", "-c", private)
        jit = scope.start(*enter, pass_fds=[program.fileno()], **PIPES)
    turns = "first", "second", "third", "fourth"  # two or three to a bucket
    for name in turns:
        print(name, file=jit.stdin, flush=True)
        assert jit.stdout.readline() == "ran\n"
        time.sleep(0.15)  # samples are dated to 0.13 s
    profiler.settle()
    stacks = profiler.folded()
    assert [share(stacks, f"{name}_[j]") for name in turns] == pytest.approx([0.25] * 4, abs=0.1)


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node_functions_are_one_frame_across_tiers(scope, profiler, tmp_path, flag):
    (tmp_path / "cart.js").write_text(
        "function total(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 31 + i) | 0; "
        "return s; }\nfor (;;) total(1e5);"
    )
    node = scope.start("node", flag, "--no-turbo-inlining", "cart.js", cwd=tmp_path)
    try:
        await_frame(profiler, "total (cart.js)_[j]")
        assert names(profiler.folded(), r"total.*_\[j\]") == {"total (cart.js)_[j]"}
    finally:
        Path(f"/tmp/perf-{node.pid}.map").unlink(missing_ok=True)


def test_debuginfod_is_asked_only_when_the_user_says(scope, start_daemon, tmp_path):
    full = workload("named.c", "-g")
    program = split_debug(full, tmp_path / "app", tmp_path / "served")
    url = f"http://127.0.0.1:{(port := free_port())}"
    # debuginfod has no flag for its address, so all that it binds is moved to loopback.
    loopback = {"LD_PRELOAD": str(workload("bind_loopback.c", "-shared", "-fPIC"))}
    command = [shutil.which("debuginfod"), "-p", str(port), "-d:memory:", "-F", tmp_path / "served"]

    def serving():
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return opener.open(f"{url}/buildid/{build_id(full)}/debuginfo").read()
        except OSError:
            return None

    with subprocess.Popen(command, env=loopback, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(serving, "debuginfod")
            silent = start_daemon("--cgroup", scope.path, *FAST, env={"DEBUGINFOD_URLS": url})
            asking = start_daemon("--cgroup", scope.path, *FAST, "--debuginfod", url, env={})
            scope.start(program, 600)
            await_frame(asking, "inner_inlined_[i]")
            silent.settle()
            assert names(silent.folded(), r"^app\+0x")
            assert not names(silent.folded(), "^hot_")
        finally:
            server.kill()


def huge_program(folder):
    """The workload, linked with so many copies of one unit that it passes 500 MB."""
    step = "static inline int s{0}(int v) {{ struct t{0} {{ int a, b; }} t = {{ v, {0} }}; "
    step += "return t.a * t.b + sink; }}\n"
    user = "static __attribute__((used)) int f{0}(int v) {{ return s{0}(v) + s{0}(s0(v)); }}\n"
    source = "static volatile int sink;\n" + "".join((step + user).format(i) for i in range(400))
    compile_ = ["gcc", "-O1", "-g", "-c", "-o"]
    subprocess.run([*compile_, "unit.o", "-xc", "-"], input=source.encode(), cwd=folder, check=True)
    named = Path(__file__).parents[1] / "workloads" / "named.c"

    def link(copies):
        command = ["gcc", "-O2", "-g", "-fuse-ld=lld", *["unit.o"] * copies, named, "-o", "huge"]
        subprocess.run(command, cwd=folder, check=True)
        return (folder / "huge").stat().st_size

    assert link(510_000_000 // ((link(11) - link(1)) // 10)) > 500_000_000
    return folder / "huge"


def test_a_binary_of_500_mb_stalls_nothing(scope, profiler, tmp_path):
    program = huge_program(tmp_path)
    began = time.time()
    try:
        scope.start(program, 600)
        await_frame(profiler, "inner_inlined_[i]")
    finally:
        program.unlink()
    status = profiler.get("status").json()
    assert status["symbols"]["bytes"] <= status["symbols"]["budget"]
    assert status["sampling"]["memory_bytes"] < 100e6
    covered = profiler.get("top", from_=began, to=status["last_bucket_end"]).json()
    assert covered["coverage"]["gaps"] == []
    assert not any(covered["coverage"]["lost"].values())


def test_the_helper_has_no_privileges(profiler):
    def children(pid):
        return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()

    (helper,) = (pid for child in children(profiler.process.pid) for pid in children(child))
    lines = Path(f"/proc/{helper}/status").read_text().splitlines()
    status = {line.split(":")[0]: line.split()[1:] for line in lines}
    (uid,) = set(status["Uid"])
    assert int(uid) not in {user.pw_uid for user in pwd.getpwall()}, "its user could kill it"
    assert int(status["CapPrm"][0], 16) == 0
    assert status["NoNewPrivs"] == ["1"]


def test_status_tells_of_an_interpreter_whose_frames_cannot_be_read(scope, profiler):
    scope.run("lua5.4", "-e", "while os.clock() < 0.3 do end")
    profiler.settle()
    found = quality(profiler, "lua5.4")
    assert not found["runtime"]["supported"] and "Lua's frames" in found["runtime"]["note"]
    stripped = [x["remedy"] for x in found["problems"] if "/lua5.4 has no symbol" in x["remedy"]]
    assert all(remedy.startswith("These are the runtime's own") for remedy in stripped)
    assert "lua5.4 (native frames only)" in smolder("status", "--server", profiler.url).stdout
