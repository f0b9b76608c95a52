"""Unpacks Perl from another Debian suite, for a version that conda-forge lacks.

python3 -m harness.debian_perl SUITE FOLDER leaves FOLDER/perl, which runs it with that suite's own
libraries and modules.
"""

import sys
from pathlib import Path

from harness.debian import Suite, relink


def unpack(suite: str, root: Path) -> None:
    root.mkdir(parents=True, exist_ok=True)
    with Suite(suite) as archive:
        ours = [name for name in archive.needed_by("perl") if "perl" in name and "api" not in name]
        archive.unpack([*ours, "libc6", "libcrypt1"], root)
    relink(root / "usr/bin/perl", root)
    modules = [*root.glob("usr/lib/*/perl/5.??"), *root.glob("usr/share/perl/5.??")]
    flags = " ".join(f"-I{folder}" for folder in [*root.glob("usr/lib/*/perl-base"), *modules])
    (root / "perl").write_text(f'#!/bin/sh\nexec {root}/usr/bin/perl {flags} "$@"\n')
    (root / "perl").chmod(0o755)


if __name__ == "__main__":
    unpack(sys.argv[1], Path(sys.argv[2]))
