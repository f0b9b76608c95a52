"""Python's stacks, top ten and cost for each sample, beside py-spy on the same two servers."""

import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import folded, peers
from harness.daemon import Daemon
from harness.programs import WORKLOADS, wait_for
from harness.python import DEBIAN_PYTHON, find_py_spy, python_stacks
from harness.scope import Scope

SERVER = WORKLOADS / "python" / "shop_server.py"
FREQUENCY = 199
BUCKET = 2
ROOTS = {"<module> (shop_server.py)", "Thread._bootstrap (threading.py)"}
# Python lets go of the GIL around a system call, and in zlib.
WITHOUT_GIL = re.compile(r"do_syscall_64_\[k\]|deflate.*|crc32.*|libz\.so.*")


@dataclass
class Result:
    """The stacks have plain names."""

    stacks: Counter
    whole: str
    samples: int
    cpu_seconds: float
    seconds: int

    def __str__(self) -> str:
        cost, cores = self.cpu_seconds / self.samples, self.cpu_seconds / self.seconds
        return f"{cost * 1e6:.0f} µs ({cores:.1%})"


def plain(name: str) -> str | None:
    """py-spy has no qualified names, and more of a file's path."""
    found = re.fullmatch(r"(?:.*\.)?(.*) \((?:.*/)?(.*)\)", name)
    return found and f"{found[1]} ({found[2]})"


def whole_share(stacks: Counter, roots: set[str]) -> float:
    whole = (n for s, n in stacks.items() if s and s[0] in roots and "[python]" not in s)
    return sum(whole) / stacks.total()


def py_spy(*arguments: object) -> float:
    """Runs it to its end, and returns its CPU time."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([find_py_spy(), *map(str, arguments)], **quiet) as process:
        return peers.reap_cpu_seconds(process.pid)


def read_py_spy(file: Path) -> Counter:
    """It reads a running process, so now and then a name is torn, and may hold a line's end."""
    lines = re.findall(r"^.* \d+$", file.read_text(errors="replace"), re.MULTILINE)
    return peers.renamed(folded.parse("\n".join(lines)), plain)


def with_py_spy(folder: Path, pid: int, seconds: int, *mode: str) -> Result:
    file = folder / "py-spy.folded"
    flags = "--pid", pid, "--format=raw", "--nolineno", "--rate", FREQUENCY, "--duration", seconds
    spent = py_spy("record", *flags, "--output", file, *mode) - py_spy("dump", "--pid", pid)
    stacks = read_py_spy(file)
    whole = f"{whole_share(stacks, set(map(plain, ROOTS))):.2%}"
    return Result(stacks, whole, stacks.total(), spent, seconds)


def after_a_bucket(daemon: Daemon) -> dict:
    """Sleeps, since polling would be counted as the daemon's cost."""
    time.sleep(BUCKET - time.time() % BUCKET + 0.9)
    return daemon.get("status").json()


def smolder_between(daemon: Daemon, before: dict, after: dict, *, gil: bool) -> Result:
    def grown(part: str, name: str) -> float:
        return after[part][name] - before[part][name]

    def in_python(stacks: Counter) -> Counter:
        return peers.renamed(stacks, lambda x: plain(x[:-4]) if x.endswith("_[j]") else None)

    window = {"from_": int(before["last_bucket_end"]), "to": int(after["last_bucket_end"])}
    running = daemon.folded(**window)
    queued = daemon.folded(kind="offcpu", match='{wait="runqueue"}', **window)
    with_gil = {s: n for s, n in running.items() if not any(map(WITHOUT_GIL.fullmatch, s))}
    whole = [whole_share(python_stacks(daemon, kind=x, **window), ROOTS) for x in ("cpu", "offcpu")]
    return Result(
        in_python(Counter(with_gil) if gil else running + queued),
        f"{whole[0]:.2%}; off-CPU {whole[1]:.2%}",
        int(grown("sampling", "stored") + grown("offcpu", "stored")),
        grown("overhead", "cpu_seconds"),
        window["to"] - window["from_"],
    )


def rows(folder: Path, kind: str, seconds: int) -> Iterator[str]:
    with Scope() as scope, Scope() as clients:
        command = DEBIAN_PYTHON, SERVER
        server = scope.start(*command, kind, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        clients.start(*command, "load", server.stdout.readline(), stderr=subprocess.DEVNULL)
        flags = "--cgroup", scope.path, "--bucket", f"{BUCKET}s", "--frequency", FREQUENCY
        with Daemon(folder, *flags) as daemon:
            wait_for(lambda: any(python_stacks(daemon)), "Python's frames")
            for mode in (), ("--gil",), ("--nonblocking",):
                before = after_a_bucket(daemon)
                theirs = with_py_spy(folder, server.pid, seconds, *mode)
                ours = smolder_between(daemon, before, after_a_bucket(daemon), gil="--gil" in mode)
                points, name = peers.largest_gap(ours.stacks, theirs.stacks)
                yield (
                    f"| {kind} | `{' '.join(('py-spy', *mode))}` | {ours.whole} | {theirs.whole} "
                    f"| {points:.1f} points, `{name}` | {ours} | {theirs} |"
                )


def run(quick: bool) -> str:
    seconds = 2 if quick else 24
    lines = [
        "| Server | Beside | Whole, Smolder | Whole, py-spy | Top ten, largest gap "
        "| CPU a sample, Smolder | py-spy |",
        "|---|---|---|---|---|---|---|",
    ]
    for kind in ("threaded", "asyncio"):
        with tempfile.TemporaryDirectory() as folder:
            lines += rows(Path(folder), kind, seconds)
    version = subprocess.check_output([find_py_spy(), "--version"], text=True).strip()
    method = (
        f"In each row, Smolder and {version} watch the same {seconds} s of a busy server on the "
        f"distribution's Python, at {FREQUENCY} Hz. py-spy stops the process for each sample; with "
        "`--nonblocking` it does not, and some of its stacks are torn. A stack is whole if every "
        "Python frame is named, up to the script or the thread's start; a thread that is starting "
        "or ending has none, and counts against Smolder. Gaps are in self time. "
        "py-spy's active threads are running or runnable, and are set against Smolder's CPU and "
        "run-queue time; `py-spy --gil` is set against its CPU time outside system calls and zlib. "
        "A sample is one thread's stack, and Smolder's include those of waits. Its CPU is that of "
        f"its processes and of taking stacks in BPF, with {BUCKET} s buckets; py-spy's leaves out "
        "its start. In brackets is the share of one core."
    )
    return "\n".join([*lines, "", method])
