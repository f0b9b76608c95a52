"""Naming real files, beside llvm-symbolizer: time, the memory that stays, and agreement."""

import json
import os
import random
import re
import shutil
import subprocess
import time
from pathlib import Path

from harness import cost
from harness.programs import BUILD, ROOT, SMOLDERD

DRIVER = BUILD / "bench" / "symbols_bench"
OFFSETS = 2000


def text_section(path):
    sections = subprocess.check_output(["readelf", "-SW", path], text=True)
    found = re.search(r" \.text +PROGBITS +(\w+) (\w+) (\w+)", sections)
    return [int(field, 16) for field in found.groups()]


def timed(command, numbers):
    """Gives the output's lines, the seconds taken, and the peak resident bytes."""
    began = time.monotonic()
    text = "".join(f"{number:#x}\n" for number in numbers)
    environment = {name: value for name, value in os.environ.items() if name != "DEBUGINFOD_URLS"}
    done, peak = cost.run_measured(
        command, input=text, stdout=subprocess.PIPE, text=True, env=environment
    )
    return done.stdout.splitlines(), time.monotonic() - began, peak


def measure(path):
    address, offset, size = text_section(path)
    picks = random.Random(1).sample(range(size), OFFSETS)
    ours, seconds, _ = timed([DRIVER, path], [offset + pick for pick in picks])
    peer = ["llvm-symbolizer", "--output-style=JSON", "--obj", path]
    theirs, peer_seconds, peer_bytes = timed(peer, [address + pick for pick in picks])
    kept = json.loads(ours.pop())["bytes"]
    same = 0
    for line, reply in zip(ours, theirs, strict=True):
        names = [frame["FunctionName"] for frame in json.loads(reply)["Symbol"]]
        same += (0 if "+0x" in line else line.count("\t") + 1) == sum(map(bool, names))
    return (
        f"| {Path(path).name} | {seconds:.2f} s | {peer_seconds:.2f} s "
        f"| {seconds / peer_seconds:.1f}x | {kept / 1e6:.2f} MB | {peer_bytes / 1e6:.0f} MB "
        f"| {same / OFFSETS:.1%} |"
    )


def run(quick: bool) -> str:
    subprocess.run(["make", "-s", DRIVER.relative_to(ROOT)], cwd=ROOT, check=True)
    files = ["/usr/lib/x86_64-linux-gnu/libc.so.6", os.path.realpath(shutil.which("node"))]
    if not quick:
        files += [SMOLDERD, os.path.realpath(shutil.which("go"))]
        files += sorted(Path("/usr/lib/x86_64-linux-gnu").glob("libLLVM-*.so.1"))[:1]
    return "\n".join(
        [
            "| File | Smolder | llvm-symbolizer | Ratio | Kept | Its peak | Same depth |",
            "|---|---|---|---|---|---|---|",
            *map(measure, files),
            "",
            f"Each names {OFFSETS} random places in `.text`, from a cold start. Smolder reads the "
            "whole file and keeps a table; the peer reads only what is asked for, and keeps the "
            "file open. Same depth: both give as many named frames, inlined ones included. "
            "The peer does not read Go's own table, and so names nothing in a stripped `go`.",
        ]
    )
