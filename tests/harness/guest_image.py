"""Debian's kernels, and the initramfs that a guest boots."""

import lzma
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness.debian import Suite, made_once
from harness.programs import BUILD, workload

# The suite that has each kernel, and the package that depends on its latest build.
PACKAGES = {
    "6.1": ("bookworm", "linux-image-cloud-amd64"),
    "6.1-rt": ("bookworm", "linux-image-rt-amd64"),
    "6.12": ("trixie", "linux-image-cloud-amd64"),
    "6.12-rt": ("trixie", "linux-image-rt-amd64"),
    "newest": ("trixie-backports", "linux-image-cloud-amd64"),
    "arm64-6.1": ("bookworm", "linux-image-cloud-arm64"),
    "arm64-6.12": ("trixie", "linux-image-cloud-arm64"),
    "arm64-6.12-16k": ("trixie", "linux-image-arm64-16k"),
}
KERNEL_PART = re.compile(r"linux-(image|binary|modules)-\d")


def _output(*command, **options):
    return subprocess.run(command, capture_output=True, check=True, **options).stdout


def unpacked_kernel(version):
    """The folder that holds this kernel's package. It is downloaded once, and never installed."""
    folder = BUILD / "kernels" / version
    name, package = PACKAGES[version]
    with made_once(folder) as root:
        if root:
            with Suite(name, "arm64" if "arm64" in package else "amd64") as suite:
                suite.unpack(list(filter(KERNEL_PART.match, suite.needed_by(package))), root)
    return folder


def kernel_image(version):
    return next(unpacked_kernel(version).rglob("vmlinuz*"))


def kernel_module(version, name):
    """A module's content, ready for insmod."""
    path = next(unpacked_kernel(version).rglob(f"{name}.ko*"))
    return lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()


def disk_driver(version):
    """The modules that disks need, as files of an initramfs whose names give their order."""
    modules = {}

    def add(name):
        if name and name not in modules:
            content = kernel_module(version, name)
            for needed in re.search(rb"\0depends=([^\0]*)", content)[1].split(b","):
                add(needed.decode())
            modules[name] = content

    for name in ("nvme", "crc32c_generic", "ext4") if "16k" in version else ("nvme",):
        if any(unpacked_kernel(version).rglob(f"{name}.ko*")):
            add(name)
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
