"""Whether each reader's time and memory grow in step with the file: one size, and ten times it."""

import itertools
import resource
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from harness import cost
from harness.programs import SMOLDER

NAMES = [f"shop::orders::step_{number}" for number in range(100)]
TRUNK = list(range(80, 100))


def stacks(file: BinaryIO, size: int) -> Iterator[tuple[int, ...]]:
    """What follows TRUNK in each stack, all different, until the file is that large."""
    ends = itertools.product(range(80), repeat=4)
    while file.tell() < size:
        yield from itertools.islice(ends, 100)


def write_folded(file: BinaryIO, size: int) -> None:
    trunk = ";".join(NAMES[frame] for frame in TRUNK)
    for end in stacks(file, size):
        file.write(f"{trunk};{';'.join(NAMES[frame] for frame in end)} 3\n".encode())


def write_perf(file: BinaryIO, size: int) -> None:
    lines = [f"\t{0x401000 + i:16x} {name}+0x1f (/usr/bin/shop)\n" for i, name in enumerate(NAMES)]
    trunk = "".join(lines[frame] for frame in reversed(TRUNK))
    for count, end in enumerate(stacks(file, size)):
        header = f"shop  4021 [001] {count / 1000:12.6f}:    1000000 cpu-clock: \n"
        file.write(f"{header}{''.join(lines[f] for f in reversed(end))}{trunk}\n".encode())


def write_pprof(file: BinaryIO, size: int) -> None:
    def field(number: int, content: bytes) -> bytes:
        return bytes([number << 3 | 2, len(content)]) + content

    file.write(field(1, b"\x08\x01\x10\x02"))
    for text in ["", "cpu", "nanoseconds", *NAMES]:
        file.write(field(6, text.encode()))
    for number in range(1, len(NAMES) + 1):
        file.write(field(5, bytes([8, number, 16, number + 2])))
        file.write(field(4, bytes([8, number]) + field(4, bytes([8, number]))))
    trunk = bytes(frame + 1 for frame in reversed(TRUNK))
    for end in stacks(file, size):
        locations = bytes(frame + 1 for frame in reversed(end)) + trunk
        file.write(field(2, field(1, locations) + b"\x10\x64"))


def write_speedscope(file: BinaryIO, size: int) -> None:
    frames = ",".join(f'{{"name":"{name}"}}' for name in NAMES)
    trunk = ",".join(map(str, TRUNK))
    file.write(f'{{"shared":{{"frames":[{frames}]}},"profiles":[{{"type":"sampled",'.encode())
    file.write(b'"unit":"milliseconds","samples":[[0]')
    count = 0
    for end in stacks(file, size):
        file.write(f",[{trunk},{','.join(map(str, end))}]".encode())
        count += 1
    file.write(b'],"weights":[1' + b",1" * count + b"]}]}")


def write_cpuprofile(file: BinaryIO, size: int) -> None:
    file.write(b'{"nodes":[{"id":1,"callFrame":{"functionName":"(root)"}}')
    last = 1
    for _ in stacks(file, size * 0.92):
        last += 1
        frame = f'{{"functionName":"{NAMES[last % 80]}","url":"file:///shop.js","lineNumber":7}}'
        file.write(f',{{"id":{last},"parent":{max(last // 80, 1)},"callFrame":{frame}}}'.encode())
    file.write(b'],"samples":[1')
    file.writelines(b",%d" % node for node in range(2, last + 1))
    file.write(b'],"timeDeltas":[0' + b",100" * (last - 1) + b"]}")


WRITERS = {
    "folded": write_folded,
    "perf script": write_perf,
    "pprof, inflated": write_pprof,
    "speedscope": write_speedscope,
    "cpuprofile": write_cpuprofile,
}


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(write: Callable[[BinaryIO, int], None], size: int) -> tuple[float, int]:
    """The least CPU seconds of three conversions, and the peak resident bytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "profile"
        with path.open("wb") as file:
            write(file, size)
        seconds = []
        for _ in range(3):
            began = children_cpu_seconds()
            command = [SMOLDER, "convert", path, "--to", "svg"]
            _, peak = cost.run_measured(command, stdout=subprocess.DEVNULL)
            seconds.append(children_cpu_seconds() - began)
        return min(seconds), peak


def run(quick: bool) -> str:
    small = 2 if quick else 20
    rows = [
        f"| Format | {small} MB | {10 * small} MB | Time grew | Memory grew |",
        "|---|---|---|---|---|",
    ]
    for name, write in WRITERS.items():
        results = [measure(write, size * 10**6) for size in (small, 10 * small)]
        cells = [f"{seconds:.2f} s, {peak / 1e6:.0f} MB" for seconds, peak in results]
        cells += [f"{large / little:.1f}x" for little, large in zip(*results, strict=True)]
        rows.append(f"| {name} | {' | '.join(cells)} |")
    method = (
        "`smolder convert FILE --to svg` on generated files in which every stack is different: "
        "the least CPU time of three runs, and peak resident memory, which includes the file."
    )
    return "\n".join([*rows, "", method])
