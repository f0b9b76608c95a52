"""Debian's kernels, and the initramfs that a guest boots."""

import fcntl
import lzma
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness.debian import Suite
from harness.programs import BUILD, workload

# The suite that has each kernel, and the package that depends on its latest build.
PACKAGES = {
    "6.1": ("bookworm", "linux-image-cloud-amd64"),
    "6.1-rt": ("bookworm", "linux-image-rt-amd64"),
    "6.12": ("trixie", "linux-image-cloud-amd64"),
    "6.12-rt": ("trixie", "linux-image-rt-amd64"),
    "newest": ("trixie-backports", "linux-image-cloud-amd64"),
}
KERNEL_PART = re.compile(r"linux-(image|binary|modules)-\d")


def _output(*command, **options):
    return subprocess.run(command, capture_output=True, check=True, **options).stdout


def unpacked_kernel(version):
    """The folder that holds this kernel's package. It is downloaded once, and never installed."""
    folder = BUILD / "kernels" / version
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / f"{version}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            name, package = PACKAGES[version]
            with Suite(name) as suite, tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                parts = filter(KERNEL_PART.match, suite.needed_by(package))
                suite.unpack(list(parts), Path(scratch, "root"))
                Path(scratch, "root").rename(folder)
    return folder


def kernel_image(version):
    return next(unpacked_kernel(version).rglob("vmlinuz*"))


def kernel_module(version, name):
    """A module's content, ready for insmod."""
    path = next(unpacked_kernel(version).rglob(f"{name}.ko*"))
    return lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()


def disk_driver(version):
    """The modules that NVMe disks need, as files of an initramfs whose names give their order."""
    modules = {}

    def add(name):
        if name and name not in modules:
            content = kernel_module(version, name)
            for needed in re.search(rb"\0depends=([^\0]*)", content)[1].split(b","):
                add(needed.decode())
            modules[name] = content

    if any(unpacked_kernel(version).rglob("nvme.ko*")):
        add("nvme")
    return {f"/etc/modules/{n:02}.ko": content for n, content in enumerate(modules.values())}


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
