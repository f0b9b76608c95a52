"""What the daemon does when the kernel refuses some or all of what it asks for."""

import os
import re
import subprocess

from harness import folded
from harness.programs import BUILD, ROOT, SMOLDERD, wait_for, workload


def test_a_failed_load_names_the_program_the_compiler_and_the_kernel(scope, tmp_path):
    """Under a licence that the kernel does not know, the verifier refuses most helpers."""
    spoiled = tmp_path / "smolderd"
    spoiled.write_bytes(SMOLDERD.read_bytes().replace(b"Dual MIT/GPL\0", b"Proprietary.\0"))
    spoiled.chmod(0o755)
    flags = ["--config", "/dev/null", "--db", tmp_path / "db", "--listen", "none"]
    done = subprocess.run(
        [spoiled, *flags, "--cgroup", scope.path], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 1
    (message,) = done.stderr.splitlines()
    version = re.search(r"version (\d+\.\d+\.\d+)", (BUILD / "bpf/compiler").read_text())[1]
    sources = "".join(file.read_text() for file in (ROOT / "bpf").rglob("*.h"))
    programs = re.findall(r"^SEC\(.*\)\nint (?:BPF_PROG\()?(\w+)", sources, re.MULTILINE)
    assert re.search(r"the BPF program (\w+), ", message)[1] in programs
    assert f"built by clang {version}, on Linux {os.uname().release}: " in message
    assert "the verifier says: cannot call GPL-restricted function" in message
    assert "6.1 or later" not in message


def test_a_cpu_that_refuses_an_event_costs_only_its_own_samples(scope, start_daemon):
    first, *_, last = sorted(os.sched_getaffinity(0))
    wrapper = [workload("refuse_cpu.c", "-lseccomp"), str(first)]
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "1s", wrapper=wrapper)
    scope.run("taskset", "-c", last, workload("cpu_split.c"), 0.5)
    daemon.settle()
    assert folded.under(daemon.folded(), "main") > 0

    status = daemon.get("status").json()
    assert status["sampling"]["cpus"] == os.cpu_count() - 1
    assert any(f"CPU {first} is not sampled" in warning for warning in status["warnings"])
    wait_for(lambda: re.search(f"CPU {first} is not sampled.*busy", daemon.log), "a warning")
