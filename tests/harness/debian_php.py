"""Unpacks PHP from another Debian suite, for a version that conda-forge lacks.

python3 -m harness.debian_php SUITE VERSION FOLDER leaves it as FOLDER/php, linked to that suite's
own libraries.
"""

import subprocess
import sys
from pathlib import Path

from harness.debian import Suite


def unpack(suite: str, version: str, root: Path) -> None:
    root.mkdir(parents=True, exist_ok=True)
    with Suite(suite) as archive:
        needed = archive.needed_by(f"php{version}-cli")
        archive.unpack([name for name in needed if name.startswith(("lib", "php", "zlib"))], root)
    system = root / "usr/lib/x86_64-linux-gnu"
    (extensions,) = (root / "usr/lib/php").glob("20*")
    program = root / f"usr/bin/php{version}"
    flags = "--set-interpreter", system / "ld-linux-x86-64.so.2", "--force-rpath"
    subprocess.run(["patchelf", *flags, "--set-rpath", system, program], check=True)
    (root / "opcache.so").symlink_to(extensions / "opcache.so")
    (root / "php").symlink_to(program)


if __name__ == "__main__":
    unpack(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
