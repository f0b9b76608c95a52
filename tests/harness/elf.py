"""What binutils says of a program, and the files that a distribution would make of it."""

import re
import subprocess


def build_id(program):
    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    return re.search(r"Build ID: (\w+)", notes)[1]


def split_debug(program, stripped, debug_dir):
    """Writes a stripped copy, and the debug file under its build id. Returns the copy."""
    identity = build_id(program)
    debug = debug_dir / ".build-id" / identity[:2] / f"{identity[2:]}.debug"
    debug.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
    subprocess.run(["strip", program, "-o", stripped], check=True)
    return stripped
