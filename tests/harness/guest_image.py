"""Debian's kernels, and the initramfs that a guest boots."""

import fcntl
import lzma
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness.programs import BUILD, workload

PACKAGES = {"6.1": "linux-image-cloud-amd64", "6.12": "linux-image-6.12-cloud-amd64"}


def _output(*command, **options):
    return subprocess.run(command, capture_output=True, check=True, **options).stdout


def unpacked_kernel(version):
    """The folder that holds this kernel's package. It is downloaded once, and never installed."""
    folder = BUILD / "kernels" / version
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            depends = _output("apt-cache", "depends", PACKAGES[version], text=True)
            package = re.search(r"Depends: (linux-image\S+)", depends)[1]
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                _output("apt-get", "download", package, cwd=scratch)
                _output("dpkg-deb", "-x", *Path(scratch).glob("*.deb"), f"{scratch}/root")
                Path(scratch, "root").rename(folder)
    return folder


def kernel_image(version):
    return next(unpacked_kernel(version).glob("boot/vmlinuz-*"))


def kernel_module(version, name):
    """A module's content, ready for insmod."""
    path = next(unpacked_kernel(version).rglob(f"{name}.ko*"))
    return lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()


def libraries(program):
    found = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    return re.findall(r"(/\S+) \(0x", found)


def without_dwarf(program, folder):
    """A copy. A guest's daemon would take seconds to read its own debug information."""
    _output("objcopy", "--strip-debug", program, folder / program.name)
    return folder / program.name


def write_initramfs(target, files):
    """`files` maps a guest's paths to bytes, or to files here, which bring their libraries."""
    files = {
        "/init": Path(__file__).with_name("guest_init.sh"),
        "/bin/busybox": shutil.which("busybox"),
        "/bin/guest_agent": workload("guest_agent.c", "-static"),
        "/etc/passwd": b"root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
        "/etc/group": b"root:x:0:\nnogroup:x:65534:\n",
        **files,
    }
    for source in list(files.values()):
        if not isinstance(source, bytes):
            files |= {library: library for library in libraries(source)}
    with tempfile.TemporaryDirectory() as root:
        Path(root).chmod(0o755)
        for path, source in files.items():
            copy = Path(root, str(path).lstrip("/"))
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(source if isinstance(source, bytes) else Path(source).read_bytes())
            copy.chmod(0o755)
        Path(root, "bin/sh").symlink_to("busybox")
        names = _output("find", ".", cwd=root)
        target.write_bytes(_output("cpio", "-o", "-Hnewc", "-R0:0", input=names, cwd=root))
