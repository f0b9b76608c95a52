"""What reading parked tasks costs, beside a goroutine profile that the program takes itself."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from harness.cost import cpu_seconds, daemon_in
from harness.jvm import recent_jdks
from harness.programs import WORKLOADS, wait_for
from harness.python import DEBIAN_PYTHON
from harness.scope import Scope
from harness.waiting import PIPES

SOURCES = WORKLOADS / "parked"


def commands(folder):
    go = folder / "parked"
    environment = os.environ | {"CGO_ENABLED": "0"}
    subprocess.run(["go", "build", "-o", go, SOURCES / "parked.go"], env=environment, check=True)
    found = {
        "No such runtime": (["sh", "-c", "echo ready; cat"], 0),
        "Go, no crowd": ([go], 0),
        "Go, 100,000": ([go, 100_000], 100_000),
        "asyncio, 10,000": ([DEBIAN_PYTHON, SOURCES / "parked.py", 10_000], 10_000),
    }
    for jdk in recent_jdks()[-1:]:
        subprocess.run([jdk / "bin/javac", "-d", folder, SOURCES / "Parked.java"], check=True)
        command = [jdk / "bin/java", "-Xmx512m", "-cp", folder, "Parked", 100_000]
        found["Virtual threads, 100,000"] = command, 100_000
    return found


def measure(command, crowd, seconds):
    """One daemon reads tasks. Another, beside it, has the same work but for the waits."""
    with Scope() as scope, Scope() as home, Scope() as other_home:
        process = scope.start(*command, **PIPES)
        assert process.stdout.readline() == "ready\n"
        print(3600, file=process.stdin, flush=True)
        flags = "--cgroup", scope.path, "--bucket=5s"
        with daemon_in(home, *flags) as daemon, daemon_in(other_home, *flags, "--no-offcpu"):
            for _ in range(2):
                daemon.settle()
            before = daemon.get("status").json()
            began, used = time.monotonic(), (cpu_seconds(home), cpu_seconds(other_home))
            time.sleep(seconds + 0.5)
            whole, other = cpu_seconds(home) - used[0], cpu_seconds(other_home) - used[1]
            elapsed = time.monotonic() - began
            after = daemon.get("status").json()
            window = {"from_": before["last_bucket_end"], "to": after["last_bucket_end"]}
            counted = daemon.folded(kind="await", focus="crowd", value="ns", **window).total()
    span = window["to"] - window["from_"]
    looks = after["await"]["looks"] - before["await"]["looks"]
    spent = after["await"]["cpu_seconds"] - before["await"]["cpu_seconds"]
    return [
        f"{looks / span:.1f}",
        f"{spent / looks * 1e3:.2f} ms" if looks else "",
        f"{spent / span:.2%}",
        f"{whole / elapsed:.2%}",
        f"{other / elapsed:.2%}",
        f"{counted / 1e9 / span / crowd:.1%}" if crowd else "",
    ]


def own_profile_seconds(program):
    """The CPU time of one goroutine profile."""
    with Scope() as scope:
        process = scope.start(program, 100_000, "profile", **PIPES)
        assert process.stdout.readline() == "ready\n"
        before = cpu_seconds(scope)
        print(file=process.stdin, flush=True)
        wait_for(process.stdout.readline, "a profile")
        return cpu_seconds(scope) - before


def run(quick):
    seconds = 5 if quick else 15
    lines = [
        "The workloads of `tests/workloads/parked`, at work, each with a crowd of parked tasks. "
        f"Costs are shares of one core, over {seconds} s with buckets of 5 s. "
        "The two daemons run side by side.",
        "",
        "| Workload | Looks a second | A look | All looks | The whole daemon "
        "| With `--no-offcpu` | Of the crowd, counted |",
        "|---|--:|--:|--:|--:|--:|--:|",
    ]
    with tempfile.TemporaryDirectory() as folder:
        for name, (command, crowd) in commands(Path(folder)).items():
            lines.append(f"| {' | '.join([name, *measure(command, crowd, seconds)])} |")
        own = own_profile_seconds(Path(folder) / "parked")
    lines += ["", f"One of Go's own goroutine profiles, of the 100,000, takes {own * 1e3:.0f} ms."]
    return "\n".join(lines)
