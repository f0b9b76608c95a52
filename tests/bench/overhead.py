"""All that a sample costs, beside perf and bpftrace, on two fully busy CPUs."""

import contextlib
import os
import signal
import statistics
import subprocess
import tempfile
import time
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path

from harness import cost
from harness.programs import wait_for, workload
from harness.scope import Scope
from harness.waiting import PIPES

NEW_BINARIES_A_SECOND = 2
ROUNDS = 3
INTERRUPT = "The interrupt alone"
INTERRUPT_SECONDS = 4
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
PERL = r"$h{$_ % 9999} = join ',', sort { $a <=> $b } /(\d)/g for 1..1e15"
SQL = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)
    SELECT max(upper(hex(randomblob(8)) || printf('%d %f', i, i / 7.0))) FROM n"""


class Machine:
    """Real programs and the profiler share one CPU. On the other, a program times its pauses."""

    def __init__(self, scope, folder):
        first, *_, last = sorted(os.sched_getaffinity(0))
        self.pin = "taskset", "-c", first
        self.scope, self.folder = scope, folder
        self.memory_parts = {}  # Smolder's, at its last trial
        socket = folder / "redis.sock"
        commands = [
            ("redis-server", "--port", 0, "--unixsocket", socket, "--save", ""),
            ("perl", "-e", PERL),
            ("sqlite3", ":memory:", SQL),
        ]
        for command in commands:
            scope.start(*self.pin, *command, **QUIET)
        wait_for(socket.exists, "redis to listen")
        load = "redis-benchmark", "-s", socket, "-l", "-P", 16, "-r", 10000, "-t", "set,get,zadd"
        scope.start(*self.pin, *load, **QUIET)
        self.paused = folder / "paused"
        self.meter = scope.start("taskset", "-c", last, workload("pauses.c"), 100, self.paused)
        # A child of this shell is profiled by whatever follows the shell.
        self.shell = scope.start(*self.pin, "sh", stdin=subprocess.PIPE, bufsize=1, **QUIET)
        time.sleep(1)

    def work(self, seconds, arriving):
        for program in arriving:
            self.shell.stdin.write(f"{program} -e '1 while times < 0.1' &\n")
            time.sleep(seconds / len(arriving))
        time.sleep(0 if arriving else seconds)


@dataclass
class Cost:
    """Seconds for each sample, and bytes."""

    kernel: float
    running: float
    memory: int
    folding: float = 0

    @property
    def total(self):
        return self.kernel + self.running + self.folding


@dataclass
class Trial:
    machine: Machine
    frequency: int
    seconds: int
    arriving: list[Path] = field(default_factory=list)

    @property
    def title(self):
        return f"{self.frequency} Hz, {'new binaries' if self.arriving else 'steady'}"

    def watch(self, home, *, by_beat=True):
        """The cost of the profiler that runs in `home`."""
        start, first, before = time.monotonic(), self.samples(), cost.cpu_seconds(home)
        self.machine.work(self.seconds, self.arriving)
        running = (cost.cpu_seconds(home) - before) / (self.samples() - first)
        kernel = by_beat and cost.tick_seconds(self.machine.paused, self.frequency, start)
        return Cost(kernel, running, cost.memory_bytes(home))

    def samples(self):
        """A count that goes up as the programs earn samples."""
        return cost.cpu_seconds(self.machine.scope) * self.frequency


def smolder(*trials):
    """One daemon serves the trials in turn, a bucket for each."""

    def waits():
        return daemon.get("status").json()["offcpu"]["bpf_seconds"]

    machine, seconds = trials[0].machine, trials[0].seconds
    flags = "--cgroup", machine.scope.path, "--frequency", trials[0].frequency
    with Scope() as home, contextlib.ExitStack() as stack:
        # Its start is not measured, and so need not share the CPU.
        with machine.scope.frozen():
            flags += "--bucket", f"{seconds}s"
            daemon = stack.enter_context(cost.daemon_in(home, *flags, pin=machine.pin))
        time.sleep(1.5)  # to meet every file
        with machine.scope.frozen():
            cost.wait_until_read(home)
        time.sleep(1.5)  # for the thresholds of waits to settle
        # Status changes at each bucket's end, so each trial starts just after one.
        daemon.settle()
        for trial in trials:
            first, before = trial.samples(), waits()
            spent = trial.watch(home)
            samples = trial.samples() - first
            machine.memory_parts[trial.title] = cost.memory_parts(home)
            time.sleep(0.3)
            spent.kernel += (waits() - before) / samples
            yield trial.title, "Smolder", spent


def sample_times(data, pid):
    script = "perf", "script", "-i", data, "-G", "--ns", "-F", "time", f"--pid={pid}"
    output = subprocess.run(script, check=True, capture_output=True, text=True).stdout
    return [int(word.strip(":").replace(".", "")) for word in output.split()]


def perf(trial, name, method, *foldings):
    machine = trial.machine
    data = machine.folder / "perf.data"
    pids = ",".join(str(process.pid) for process in machine.scope.processes)
    record = "perf", "record", "-qNB", "-e", "cpu-clock", "-F", trial.frequency, "-o", data
    with Scope() as home:
        flags = "--call-graph", method, "-p", pids, "--delay=-1", "--control=fd:0,1", "-k", "mono"
        peer = home.start(*machine.pin, *record, *flags, **PIPES, stderr=subprocess.DEVNULL)
        print("enable", file=peer.stdin, flush=True)
        assert peer.stdout.readline() == "ack\n", "perf did not start"
        first = trial.samples()
        spent = trial.watch(home, by_beat=False)
        peer.send_signal(signal.SIGINT)
        samples = trial.samples() - first
        peer.wait()
        spent.kernel = cost.sample_seconds(machine.paused, sample_times(data, machine.meter.pid))
        for folding in foldings:
            before = cost.cpu_seconds(home)
            assert not home.start("perf", *folding, "--no-inline", "-i", data, **QUIET).wait()
            folded = (cost.cpu_seconds(home) - before) / samples
            yield trial.title, f"perf, {name}, `{folding[0]}`", replace(spent, folding=folded)
    data.unlink()


def bpftrace(trial, name, action):
    machine = trial.machine
    program = f"""
        BEGIN {{ printf("ready\\n"); }}
        profile:hz:{trial.frequency} /cgroup == cgroupid("{machine.scope.path}")/ {{ {action} }}"""
    output = machine.folder / "bpftrace.out"
    with Scope() as home, output.open("w") as out:
        command = "bpftrace", "-B", "line", "-e", program
        with machine.scope.frozen():
            peer = home.start(*machine.pin, *command, stdout=out, stderr=subprocess.DEVNULL)
            wait_for(lambda: "ready" in output.read_text(), "bpftrace to start")
        first = trial.samples()
        spent = trial.watch(home)
        before, samples = cost.cpu_seconds(home), trial.samples() - first
        peer.send_signal(signal.SIGINT)
        peer.wait()
        spent.folding = (cost.cpu_seconds(home) - before) / samples
        yield trial.title, name, spent if action else Cost(spent.kernel, 0, 0)


def one_round(machine, frequency, seconds, *, churn, every_peer):
    """Gives a table's title, a row's name and its cost."""
    report = "report", "--stdio", "--no-children", "-g", "folded,0", "-s", "comm"
    with tempfile.TemporaryDirectory(dir=machine.folder) as folder:
        steady = Trial(machine, frequency, seconds)
        trials = [steady]
        if churn:
            arriving = cost.distinct_copies(
                "/usr/bin/perl", folder, seconds * NEW_BINARIES_A_SECOND
            )
            trials.append(replace(steady, arriving=arriving))
        yield from smolder(*trials)
        for trial in trials:
            yield from perf(trial, "DWARF", "dwarf", report, ("script",))
    if every_peer:
        yield from perf(steady, "frame pointers", "fp", report)
        action = "@[comm, ustack, kstack] = count()"
        yield from bpftrace(steady, "bpftrace, frame pointers", action)
    for _, name, spent in bpftrace(
        replace(steady, seconds=min(seconds, INTERRUPT_SECONDS)), INTERRUPT, ""
    ):
        yield from ((trial.title, name, spent) for trial in trials)


def median(costs):
    return Cost(*map(statistics.median, zip(*map(astuple, costs), strict=True)))


def table(title, frequency, results):
    rows = {name: median(results[name]) for name in sorted(results, key=INTERRUPT.__eq__)}
    dwarf = min(spent.total for name, spent in rows.items() if "DWARF" in name)
    bare = rows[INTERRUPT].total
    lines = [
        f"| {title} | In the kernel, µs | Its processes, µs | Folding, µs | A sample, µs "
        "| Against DWARF | The same, beyond the interrupt | Of the machine | MB |",
        "|---|---|---|---|---|---|---|---|---|",
    ]
    for name, spent in rows.items():
        parts = spent.kernel, spent.running, spent.folding, spent.total
        cells = " | ".join(f"{part * 1e6:.1f}" if part else "" for part in parts)
        lines.append(
            f"| {name} | {cells} | {spent.total / dwarf:.2f} "
            f"| {(spent.total - bare) / (dwarf - bare):.2f} "
            f"| {spent.total * frequency:.2%} | {round(spent.memory / 1e6) or ''} |"
        )
    return "\n".join(lines)


def tables(machine, frequency, seconds, churn, rounds):
    results = {}
    for number in range(rounds):
        for title, name, spent in one_round(
            machine, frequency, seconds, churn=churn, every_peer=number == rounds // 2
        ):
            results.setdefault(title, {}).setdefault(name, []).append(spent)
    return [table(title, frequency, rows) for title, rows in results.items()]


def memory_account(machine):
    title, parts = next(iter(machine.memory_parts.items()))
    listed = "; ".join(f"{name}, {size / 1e6:.1f}" for name, size in parts.items())
    return f"Smolder's memory in MB, in the last round at {title}: {listed}."


def run(quick: bool) -> str:
    method = (
        "One CPU runs redis-server under redis-benchmark, perl, sqlite3 and the profiler. The "
        "other runs a program that is 30 frames deep, sweeps 16 MiB, and times how long each tick "
        "pauses it: that is the cost in the kernel, the interrupt included. A profiler's processes "
        "are charged their cgroup's CPU time over one bucket (10 s at 49 Hz, 3 s at 999 Hz), after "
        "the start. Smolder's figures include its off-CPU stacks, naming and storing; the peers "
        "take no off-CPU stacks. Folding is `perf report -g folded`, `perf script`, or bpftrace's "
        "printing of its map, and the ratio is against the cheaper way to fold DWARF. With new "
        f"binaries, {NEW_BINARIES_A_SECOND} distinct builds of perl start each second. Memory "
        "counts BPF maps, BPF programs and mapped libraries, but not folding. Each part of a cost "
        f"is the median of {ROUNDS} rounds, in which the profilers take turns; those that use "
        "frame pointers are in one round only."
    )
    cases = [(999, 2, False, 1)] if quick else [(49, 10, True, ROUNDS), (999, 3, False, ROUNDS)]
    with tempfile.TemporaryDirectory() as folder, Scope() as scope:
        machine = Machine(scope, Path(folder))
        results = [text for case in cases for text in tables(machine, *case)]
    return "\n\n".join([*results, memory_account(machine), method])
