"""Unpacks a Java runtime from Debian's sid, which has releases that conda-forge lacks.

python3 -m harness.debian_jdk VERSION FOLDER leaves it in FOLDER/home, linked to sid's own libc.
"""

import sys
from pathlib import Path

from harness.debian import Suite, relink


def unpack(version: str, root: Path) -> None:
    root.mkdir(parents=True, exist_ok=True)
    with Suite("sid") as sid:
        libraries = ["libc6", "libstdc++6", "libgcc-s1", "zlib1g"]
        sid.unpack([f"openjdk-{version}-jre-headless", *libraries], root)
    home = root / f"usr/lib/jvm/java-{version}-openjdk-amd64"
    for link in home.rglob("*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(root / target.relative_to("/"))
    relink(home / "bin/java", root, home / "lib")
    (root / "home").symlink_to(home)


if __name__ == "__main__":
    unpack(sys.argv[1], Path(sys.argv[2]))
