"""Python and Node on musl, which is Alpine's C library. Neither Debian nor conda-forge has them.

python3 -m harness.musl python FOLDER, or node FOLDER NODE, leaves the program in FOLDER/bin.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from harness.debian import Suite
from harness.guest_image import libraries
from harness.programs import WORKLOADS, workload

LOADER = next(Path("/lib").glob("ld-musl-*"))


def add_modules(prefix: Path, source: Path) -> None:
    """ctypes and zlib, which `configure` leaves out: their libraries here were built for glibc."""
    system = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}"
    headers = prefix / "include/python3.13"
    flags = ["-shared", "-fPIC", "-O2", "-s", f"-I{headers}", f"-I{headers}/internal"]
    flags += ["-idirafter/usr/include", f"-idirafter{system.replace('/lib/', '/include/')}"]
    flags += [f"-DHAVE_FFI_{x}" for x in ("PREP_CIF_VAR", "PREP_CLOSURE_LOC", "CLOSURE_ALLOC")]
    ctypes = [f"_ctypes/{x}.c" for x in ("_ctypes", "callbacks", "callproc", "cfield", "stgdict")]
    for name, library, parts in [
        ("_ctypes", "libffi.so.8", ctypes),
        ("zlib", "libz.so.1", ["zlibmodule.c", WORKLOADS / "glibc_on_musl.c"]),
    ]:
        copy = shutil.copy(f"{system}/{library}", prefix / "lib")
        module = prefix / f"lib/python3.13/lib-dynload/{name}.so"
        command = ["musl-gcc", *flags, *parts, copy, f"-Wl,-rpath,{prefix}/lib", "-o", module]
        subprocess.run(command, cwd=source / "Modules", check=True)


def build_python(prefix: Path) -> None:
    """From Debian's source package. As in Alpine, the interpreter is a stripped shared library."""
    with Suite("trixie", kind="deb-src") as suite, tempfile.TemporaryDirectory() as source:
        suite.unpack_source("python3.13", Path(source))
        # The compiler is glibc's with other flags, and would name glibc's folder of libraries.
        configure = Path(source, "configure")
        configure.write_text(configure.read_text().replace("$CC --print-multiarch", "true"))
        flags = ["CC=musl-gcc", "OPT=-DNDEBUG -O2", f"LDFLAGS=-s -Wl,-rpath,{prefix}/lib"]
        features = ["--enable-shared", "--disable-test-modules", "--without-ensurepip"]
        # Debian's wrapper of gcc does not hide pkg-config's answers, which are for glibc.
        features += ["--with-pkg-config=no", "--without-mimalloc", "--without-static-libpython"]
        for command in (
            ["./configure", f"--prefix={prefix}", *flags, *features],
            ["make", f"-j{os.environ.get('JOBS', os.cpu_count())}"],
            ["make", "install", "COMPILEALL_OPTS=-x."],
        ):
            subprocess.run(command, cwd=source, check=True, stdout=subprocess.DEVNULL)
        add_modules(prefix, Path(source))


def relink_node(prefix: Path, node: Path) -> None:
    """Building Node takes hours, so this moves conda-forge's build over to musl. No glibc is left
    in the process: the library of stand-ins takes the name of glibc's loader."""
    for folder in "bin", "lib":
        (prefix / folder).mkdir(parents=True, exist_ok=True)
    for library in map(Path, libraries(node)):
        if library.resolve().is_relative_to(node.resolve().parents[1]):
            shutil.copy(library, prefix / "lib")
    stand_ins = workload("glibc_on_musl.c", "-shared", "-fPIC", compiler="musl-gcc")
    shutil.copy(stand_ins, prefix / "lib/ld-linux-x86-64.so.2")
    shutil.copy(node, prefix / "bin")
    subprocess.run(["patchelf", "--set-interpreter", LOADER, prefix / "bin/node"], check=True)


if __name__ == "__main__":
    {"python": build_python, "node": relink_node}[sys.argv[1]](*map(Path, sys.argv[2:]))
