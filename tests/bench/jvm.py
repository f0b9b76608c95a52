"""Java's stacks and top ten beside Flight Recorder, and the daemon's memory with ten JVMs."""

import re
import subprocess
import tempfile
import time
import zipfile
from collections import Counter
from pathlib import Path

from harness import peers
from harness.daemon import Daemon
from harness.jvm import JDKS, is_whole_and_named, java, java_frames, share, version
from harness.programs import wait_for
from harness.scope import Scope
from harness.stacks import user_stacks

JDK = JDKS[0]
FREQUENCY = 199
NOTABLE_GAP = 5
# Flight Recorder leaves out the frames that the VM generates, as a stack trace does.
HIDDEN = re.compile(r"\$\$Lambda|^java\.lang\.invoke\.(LambdaForm\$|\w+\$Holder)")


def recording(file: Path) -> list[str]:
    """With execution samples alone, so that nothing else of its own is profiled."""
    settings = file.with_suffix(".jfc")
    settings.write_text(
        '<configuration version="2.0"><event name="jdk.ExecutionSample">'
        '<setting name="enabled">true</setting><setting name="period">10 ms</setting>'
        "</event></configuration>"
    )
    return [f"-XX:StartFlightRecording=filename={file},settings={settings},dumponexit=true"]


def recorded_leaves(file: Path) -> Counter:
    command = JDK / "bin/jfr", "print", "--events", "jdk.ExecutionSample", "--stack-depth", "1"
    text = subprocess.check_output([*command, file], text=True)
    return Counter((name,) for name in re.findall(r"stackTrace = \[\s+([^\s(]+)\(", text))


def java_leaves(stacks: Counter) -> Counter:
    """Of the samples that Flight Recorder can take: those in Java code, not in the VM or a stub."""
    in_java = Counter({stack: n for stack, n in stacks.items() if java_frames(stack[-1:])})
    leaves = Counter()
    for stack, samples in in_java.items():
        leaves[tuple(x for x in java_frames(stack) if not HIDDEN.search(x))[-1:]] += samples
    return leaves


def javac_command(folder: Path, module: str) -> list:
    archive = JDK / "lib/src.zip"
    if not archive.exists():
        raise SystemExit("This benchmark needs the JDK's sources: run ./bootstrap packages bench.")
    with zipfile.ZipFile(archive) as sources:
        names = [x for x in sources.namelist() if x.startswith(f"{module}/") and "-info" not in x]
        sources.extractall(folder, names)
    (folder / "files").write_text("\n".join(str(folder / x) for x in names if x.endswith(".java")))
    flags = "-nowarn", "--patch-module", f"{module}={folder / module}", "-d", folder / "classes"
    return ["-m", "jdk.compiler/com.sun.tools.javac.Main", *flags, f"@{folder / 'files'}"]


def start_server(scope: Scope, clients: Scope, *flags: str) -> subprocess.Popen:
    server = scope.start(*java(JDK, *flags, "com.shop.Server"), stdout=subprocess.PIPE)
    port = next(line for line in server.stdout if line.strip().isdigit()).strip()
    clients.start(*java(JDK, "-XX:TieredStopAtLevel=1", "com.shop.Server", port))
    return server


def compare(folder: Path, program: str, quick: bool) -> tuple[str, list[str]]:
    """A row of the summary, and the rows of the top ten."""
    file = folder / f"{program}.jfr"
    with Scope() as scope, Scope() as clients:
        flags = "--cgroup", scope.path, "--bucket", "2s", "--frequency", FREQUENCY
        with Daemon(folder / program, *flags) as daemon:
            if program == "javac":
                command = javac_command(folder, "java.net.http" if quick else "jdk.compiler")
                scope.run(JDK / "bin/java", *recording(file), *command, stderr=subprocess.DEVNULL)
            else:
                server = start_server(scope, clients, *recording(file))
                while server.poll() is None and peers.cpu_seconds(server.pid) < (
                    8 if quick else 20
                ):
                    time.sleep(1)
                server.terminate()
                server.wait()
            daemon.settle()
            stacks = user_stacks(daemon, match='{comm="java"}')
            waits = user_stacks(daemon, kind="offcpu", match='{comm="java"}')
            ours = java_leaves(daemon.folded(value="samples"))
    theirs = recorded_leaves(file)
    with_java = Counter({s: n for s, n in stacks.items() if any(x.endswith("_[j]") for x in s)})
    gap, name = peers.largest_gap(ours, theirs)
    cells = [
        program,
        f"{share(stacks, is_whole_and_named):.1%} of {stacks.total()}",
        f"{share(with_java, is_whole_and_named):.1%} of {with_java.total()}",
        f"{share(waits, is_whole_and_named):.1%}",
        f"{ours.total()} and {theirs.total()}",
        f"{gap:.1f} points, `{name}`",
    ]
    return f"| {' | '.join(cells)} |", [
        f"| {program} | `{name}` | {a:.1f}% | {b:.1f}%{' **' * (abs(a - b) > NOTABLE_GAP)} |"
        for name, a, b in peers.top_ten(ours, theirs)
    ]


def memory(folder: Path, quick: bool) -> str:
    command = javac_command(folder, "java.net.http")
    with Scope() as scope, Scope() as clients, Daemon(folder, "--cgroup", scope.path) as daemon:

        def megabytes() -> float:
            return daemon.get("status").json()["overhead"]["memory_bytes"] / 1e6

        def measure(seconds: float) -> float:
            time.sleep(seconds)
            daemon.settle()
            return megabytes()

        idle = megabytes()
        start_server(scope, clients)
        wait_for(lambda: any(map(java_frames, user_stacks(daemon))), "Java's frames")
        one = megabytes()
        for _ in range(4):
            start_server(scope, clients)
        for _ in range(5):
            scope.start(JDK / "bin/java", *command, stderr=subprocess.DEVNULL)
        ten = measure(5 if quick else 15)
        stacks = user_stacks(daemon)
    return (
        f"At its default settings the daemon takes {idle:.0f} MB idle, {one:.0f} MB with one such "
        f"server, and {ten:.0f} MB with five servers and five javacs, BPF maps included. Of "
        f"{stacks.total()} samples, {share(stacks, is_whole_and_named):.1%} are whole and named."
    )


def run(quick: bool) -> str:
    with tempfile.TemporaryDirectory() as name:
        results = [compare(Path(name), program, quick) for program in ("javac", "server")]
        footprint = memory(Path(name), quick)
    return "\n".join(
        [
            "| Program | Whole and named | Of those with Java frames | Off-CPU "
            "| Samples in Java: Smolder and JFR | Largest gap in the top ten |",
            "|---|---|---|---|---|---|",
            *(row for row, _ in results),
            "",
            "| Program | Method | Self: Smolder | Flight Recorder |",
            "|---|---|---|---|",
            *(row for _, rows in results for row in rows),
            "",
            f"JDK {version(JDK)}. Smolder, at {FREQUENCY} Hz, and Flight Recorder, every 10 ms, "
            "watch the same process from its start to its end, with a daemon that has not seen a "
            "JVM before. javac compiles a module of the JDK. A stack is whole and named if it "
            "reaches its root and each Java frame has a name. Shares are of the samples whose leaf "
            "is Java code, since Flight Recorder takes no others; ** marks a gap of more than "
            f"{NOTABLE_GAP} points.",
            "",
            footprint,
        ]
    )
