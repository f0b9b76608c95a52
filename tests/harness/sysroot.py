"""Debian's packages for any machine, unpacked into a folder: to build against, or for a guest.

`python3 -m harness.sysroot arm64 FOLDER` makes the one that `make ARCH=arm64` uses.
"""

import os
import re
import sys
from pathlib import Path

from harness.debian import Suite, made_once
from harness.programs import ROOT

# The oldest suite that Smolder supports, so that what is built runs on all of them.
SUITE = "bookworm"
BESIDES_LIBRARIES = ["libc6-dev", "libstdc++6", "busybox-static", "python3-minimal"]


def build_libraries(architecture: str) -> list[str]:
    """Those of debian/control that the machine needs."""
    needs = re.search(r"Build-Depends:(.*?)\n\S", (ROOT / "debian/control").read_text(), re.S)[1]
    return [
        need.split()[0]
        for need in needs.split(",")
        if need.split()[0].endswith("-dev") and ("[" not in need or architecture in need)
    ]


def unpack_root(suite: str, architecture: str, packages: list[str], root: Path) -> None:
    """With all that they need, and their `shlibs` files as one. Links are made relative, so that
    they hold from outside too."""
    with Suite(suite, architecture) as archive:
        archive.unpack(archive.installed_with(packages), root, shlibs=root / "shlibs")
    for link in filter(Path.is_symlink, list(root.rglob("*"))):
        if (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(f"{root}{target}", link.parent))


def make_sysroot(architecture: str, folder: Path) -> None:
    with made_once(folder) as root:
        if root:
            unpack_root(
                SUITE, architecture, build_libraries(architecture) + BESIDES_LIBRARIES, root
            )


if __name__ == "__main__":
    make_sysroot(sys.argv[1], Path(sys.argv[2]).absolute())
