"""What a profiler costs, read from the kernel's own accounts of a cgroup that holds only it."""

import bisect
import contextlib
import os
import re
import statistics
import struct
import subprocess
import tempfile
import time
from pathlib import Path

from harness.daemon import Daemon
from harness.elf import build_id
from harness.programs import wait_for


def _number(name, text):
    found = re.search(rf"^{name}:?\s+(\d+)", text, re.MULTILINE)
    return int(found[1]) if found else 0


def cpu_seconds(scope):
    """Of all its processes, those that have ended too."""
    return _number("usage_usec", (scope.path / "cpu.stat").read_text()) / 1e6


def wait_until_read(home):
    """Reading symbols is the only work that takes a default daemon a tenth of a CPU."""

    def rests():
        before = cpu_seconds(home)
        time.sleep(0.2)
        return cpu_seconds(home) - before < 0.02

    wait_for(rests, "the daemon to read its first files")


def memory_parts(scope):
    """Bytes of BPF maps, in full, and of BPF programs; of the processes' own memory; and of the
    pages of files that they map. A page that they share counts once."""
    own, files, objects = 0, {}, {"map": {}, "prog": {}}
    for pid in (scope.path / "cgroup.procs").read_text().split():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for info in map(Path.read_text, Path(f"/proc/{pid}/fdinfo").iterdir()):
                for what, sizes in objects.items():
                    if _number(f"{what}_type", info):
                        sizes[_number(f"{what}_id", info)] = _number("memlock", info)
            smaps = Path(f"/proc/{pid}/smaps").read_text()
            for mapping in re.split(r"\n(?=[0-9a-f]+-)", smaps):
                _, _, offset, device, inode, *name = mapping.partition("\n")[0].split()
                own += _number("Pss", mapping) if inode == "0" else 0
                if inode != "0" and "bpf-map" not in "".join(name):
                    written = _number("Anonymous", mapping)
                    own += min(written, _number("Pss_Dirty", mapping))
                    key = device, inode, offset
                    files[key] = max(files.get(key, 0), _number("Rss", mapping) - written)
    return {
        "BPF maps": sum(objects["map"].values()),
        "BPF programs": sum(objects["prog"].values()),
        "its processes' own": own * 1024,
        "mapped files": sum(files.values()) * 1024,
    }


def memory_bytes(scope):
    return sum(memory_parts(scope).values())


def _pauses(file):
    """Those of pauses.c, as (start, length) in nanoseconds."""
    return sorted(struct.iter_unpack("qq", file.read_bytes()))


def _mean_seconds(lengths):
    assert len(lengths) >= 20, "the profiler did not sample the program"
    return statistics.mean(lengths) / 1e9


def tick_seconds(file, frequency, since):
    """The mean pause at a CPU's ticks, told from other pauses by their beat."""
    pauses = [pause for pause in _pauses(file) if pause[0] >= since * 1e9]
    period, slack = 1e9 / frequency, 30_000

    def paused_at(time):
        at = bisect.bisect(pauses, (time - slack,))
        return at < len(pauses) and pauses[at][0] < time + slack

    def on_beat(time):
        return all(paused_at(time + beat * period) for beat in (-2, -1, 1, 2))

    return _mean_seconds([length for at, length in pauses if on_beat(at)])


def sample_seconds(file, times):
    """The same for a task's ticks, which lose their beat at each switch, from their times."""
    pauses = _pauses(file)
    around = ((time, *pauses[bisect.bisect(pauses, (time,)) - 1]) for time in times)
    return _mean_seconds([length for time, at, length in around if at <= time <= at + length])


def run_measured(command, **options):
    """Returns its result and its peak memory. A child of this process would inherit our peak."""
    with tempfile.NamedTemporaryFile("r") as peak:
        timer = "/usr/bin/time", "--format=%M", "--output", peak.name
        return subprocess.run([*timer, *command], check=True, **options), int(peak.read()) * 1024


@contextlib.contextmanager
def daemon_in(home, *flags, pin=()):
    with (
        tempfile.TemporaryDirectory() as folder,
        Daemon(folder, *flags, wrapper=home.command(*pin)) as daemon,
    ):
        yield daemon


def distinct_copies(program, folder, count):
    """Copies that no cache can take for the same build."""
    content, identity = Path(program).read_bytes(), bytes.fromhex(build_id(program))
    copies = []
    for _ in range(count):
        fresh = os.urandom(len(identity))
        copies.append(Path(folder, fresh.hex()[:8]))
        copies[-1].write_bytes(content.replace(identity, fresh))
        copies[-1].chmod(0o755)
    return copies
