"""Where the built programs are, and how a test builds a workload of its own."""

import hashlib
import os
import subprocess
import threading
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
SMOLDERD = Path(os.environ.get("SMOLDERD", BUILD / "smolderd"))
SMOLDER = Path(os.environ.get("SMOLDER", BUILD / "smolder"))
WORKLOADS = ROOT / "tests" / "workloads"


def workload(source, *flags, compiler="gcc", name=None):
    """Compiles tests/workloads/SOURCE once for each set of flags, and returns the program."""
    path = WORKLOADS / source
    inputs = [path, *sorted(WORKLOADS.glob("*.h"))]
    key = repr((compiler, flags)).encode() + b"".join(file.read_bytes() for file in inputs)
    program = BUILD / "workloads" / hashlib.sha256(key).hexdigest()[:16] / (name or path.stem)
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        partial = program.with_name(f"{program.name}.{threading.get_native_id()}")
        command = [compiler, "-O2", "-D_GNU_SOURCE", "-pthread", path, *flags, "-o", partial]
        subprocess.run(command, check=True)
        partial.rename(program)
    return program


def smolder(*arguments, status=0, **options):
    """Runs the client and checks its exit status, unless that is None."""
    options.setdefault("text", True)
    command = [SMOLDER, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, timeout=300, **options)
    assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
    return done


# The tests of another machine raise it, to reuse checks that were written for this one.
SLOWNESS = 1


def wait_for(condition, what, timeout=60):
    """Polls until `condition` gives a true value, and returns that."""
    deadline = time.monotonic() + timeout * SLOWNESS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05 * SLOWNESS)
    return value
