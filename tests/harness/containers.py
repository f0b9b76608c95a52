"""A guest with Debian's container runtimes, and images to run in it.

Runtimes change cgroups, mounts and sysctls of the whole machine, so they run nowhere else.
"""

import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness import guest_image
from harness.debian import Suite, made_once
from harness.guest import Guest
from harness.programs import BUILD, ROOT, workload

SUITE = os.environ.get("RUNTIMES_SUITE", "trixie")
PACKAGES = [
    *("containerd", "runc", "containernetworking-plugins", "docker.io", "docker-cli"),
    *("podman", "crun", "conmon", "netavark", "golang-github-containers-common"),
]
KUBERNETES = Path(os.environ.get("KUBERNETES", BUILD / "kubernetes")) / "bin"
IMAGE = BUILD / "image/smolder.tar"
STARTED_OR_FAILED = re.compile("smolderd: (?!warning)")

# A runtime cannot pivot out of an initramfs, so the root moves to the disk.
INIT = b"""#!/bin/busybox sh
/bin/busybox mkdir -p /tools /new /dev
/bin/busybox --install -s /tools
export PATH=/tools
mount -t devtmpfs devtmpfs /dev
for module in /etc/modules/*.ko; do [ ! -e "$module" ] || insmod "$module"; done
until mount -t ext4 LABEL=node /new 2>/dev/null; do sleep 0.1; done
cp /bin/busybox /bin/guest_agent /bin/commands /new/usr/bin
cp /etc/passwd /etc/group /new/etc
exec switch_root /new /usr/bin/commands
"""


def output(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


def unpacked_runtimes():
    """They are downloaded once, and never installed."""
    folder = BUILD / "runtimes" / SUITE
    with made_once(folder) as new:
        if new:
            with Suite(SUITE) as suite:
                needed = suite.installed_with(PACKAGES)
                libraries = [name for name in needed if name.startswith(("lib", "zlib"))]
                suite.unpack([*PACKAGES, *libraries], new)
    return folder


def put_files(root, files):
    """`files` maps paths to text, or to files and folders here."""
    for path, source in files.items():
        target = root / str(path).lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, str):
            target.write_text(source)
        elif source.is_dir():
            shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
        else:
            shutil.copy(source, target)


def pack_image(archive, name, entrypoint, files):
    with tempfile.TemporaryDirectory() as root:
        Path(root).chmod(0o755)
        put_files(Path(root), files)
        output(ROOT / "deploy/pack.sh", root, name, entrypoint, archive)
    return archive


def image_id(archive):
    """The first 12 digits of what runtimes list it under."""
    with tarfile.open(archive) as image:
        return Path(json.load(image.extractfile("manifest.json"))[0]["Config"]).name[:12]


def service_image(archive, name, hot, files=None):
    """As one built on Alpine is: a program with no frame pointers, and musl."""
    program = workload("trickle.c", f"-DHOT={hot}", compiler="musl-gcc", name="server")
    loader = next(Path("/lib").glob("ld-musl-*"))
    return pack_image(
        archive, name, "/server", {"/server": program, loader: loader} | (files or {})
    )


@contextmanager
def runtime_guest(folder, files, kernel="6.12"):
    """Nothing is started in it yet. Images in `files` still have to be loaded."""
    root, disk = folder / "root", folder / "disk"
    output("cp", "-a", "--reflink=auto", unpacked_runtimes(), root)
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    (root / "usr/bin/sh").symlink_to("busybox")
    put_files(root, {"/etc/machine-id": "0123456789abcdef" * 2 + "\n", **files})
    output("mkfs.ext4", "-qL", "node", "-O", "^has_journal", "-d", root, disk, "4G")
    shutil.rmtree(root)
    own = {"/init": INIT, "/bin/commands": Path(guest_image.__file__).with_name("guest_init.sh")}
    try:
        with Guest(kernel, files=own, disks={"node": disk}, cpus=1, memory="1500M") as guest:
            guest.load_modules("overlay", "veth")
            guest.run("mkdir -p /var/tmp /var/log; ln -s /run /var/run; touch /etc/resolv.conf")
            yield guest
    finally:
        disk.unlink()


def keep_records(guest, name, paths):
    """With SMOLDER_KEEP_RECORDS=1, renews the runtimes' files that the unit tests read."""
    if os.environ.get("SMOLDER_KEEP_RECORDS"):
        guest.run("cat /proc/[0-9]*/cgroup | sed -n 's/^0:://p' | sort -u >/cgroups")
        archive = guest.run(f"cd /; tar -cz cgroups {paths}", text=False)
        (ROOT / f"tests/unit/hosts/{name}.tar.gz").write_bytes(archive)


def values(daemon, label, **wanted):
    match = ",".join(f'{name}="{value}"' for name, value in wanted.items())
    return set(daemon.get(f"labels/{label}/values", match=f"{{{match}}}").json()["values"]) - {""}
