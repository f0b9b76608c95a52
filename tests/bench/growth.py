"""What the daemon costs when idle, and how that grows with what a host runs."""

import contextlib
import os
import tempfile
import time
from pathlib import Path

from harness import cost
from harness.programs import workload
from harness.scope import Scope
from harness.waiting import PIPES

BUCKET = 10
BASE = {"processes": 100, "threads": 500, "binaries": 10, "stacks": 50}


def populate(scope, folder, processes, threads, binaries, stacks):
    programs = cost.distinct_copies("/usr/bin/perl", folder, binaries)
    script = f"fork or last for 2..{processes // binaries}; sleep 5 while 1"
    for program in programs:
        scope.start(program, "-e", script)
    scope.start(workload("crowd.c"), threads, 5, **PIPES).stdout.readline()
    for cpu in os.sched_getaffinity(0):
        scope.start("taskset", "-c", cpu, workload("pauses.c"), stacks, Path(folder, str(cpu)))


def in_bpf(daemon):
    status = daemon.get("status").json()
    return status["sampling"]["bpf_seconds"] + status["offcpu"]["bpf_seconds"]


def row(name, population, bucket):
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        scope, home = stack.enter_context(Scope()), stack.enter_context(Scope())
        if population:
            populate(scope, folder, **population)
        flags = "--cgroup", scope.path, "--bucket", f"{bucket}s"
        daemon = stack.enter_context(cost.daemon_in(home, *flags))
        time.sleep(2)
        with scope.frozen():
            cost.wait_until_read(home)
        daemon.settle()
        time.sleep(1)
        bpf, running = in_bpf(daemon), cost.cpu_seconds(home)
        time.sleep(bucket)
        running, bpf = cost.cpu_seconds(home) - running, in_bpf(daemon) - bpf
        share = (running + bpf) / bucket / len(os.sched_getaffinity(0))
        return (
            f"| {name} | {running / bucket * 1e3:.2f} | {bpf / bucket * 1e3:.2f} | {share:.3%} "
            f"| {cost.memory_bytes(home) / 1e6:.0f} |"
        )


def run(quick: bool) -> str:
    cases = {"Idle": None, "Base": BASE}
    cases |= {f"{BASE[what] * 10:,} {what}": BASE | {what: BASE[what] * 10} for what in BASE}
    names = list(cases)[:2] if quick else cases
    return "\n".join(
        [
            "| Host | Its processes, ms a second | BPF, ms a second | Of the machine | MB |",
            "|---|---|---|---|---|",
            *(row(name, cases[name], 2 if quick else BUCKET) for name in names),
            "",
            "One bucket at the defaults, after the first. The base host has {processes} processes "
            "of {binaries} distinct builds of perl and {threads} threads with a stack each, which "
            "all wake every 5 s, and every CPU busy under {stacks} stacks. Each later row has ten "
            "times one of those. BPF's time is that of taking stacks, by its own clock, without "
            "the interrupt and the per-switch hooks.".format(**BASE),
        ]
    )
