"""An emulated arm64 machine with one of Debian's kernels, Debian's programs, and Smolder.

It also runs one command, and prints the daemon's view of it:

    make ARCH=arm64
    PYTHONPATH=tests python3 -m harness.arm64 --packages ruby -- ruby tests/workloads/x.rb

A word of the command that names a file in this tree or in /tmp is copied in.
"""

import argparse
import hashlib
import itertools
import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from harness.debian import made_once
from harness.guest import Guest, GuestDaemon, shell_line
from harness.programs import BUILD, ROOT, wait_for, workload
from harness.stacks import TRUNCATED, user_stacks
from harness.sysroot import BESIDES_LIBRARIES, SUITE, build_libraries, unpack_root

ARM64_BUILD = Path(os.environ.get("ARM64_BUILD", BUILD / "arm64"))
SYSROOT = BUILD / "arm64" / "sysroot"
TOOLS = "aarch64-linux-gnu-"
SYSROOT_FLAGS = (
    f"--sysroot={SYSROOT}",
    f"-B{SYSROOT}/usr/lib/aarch64-linux-gnu",
    f"-isystem{SYSROOT}/usr/include/aarch64-linux-gnu",
    f"-isystem{SYSROOT}/usr/include",
)
CGROUP = "/sys/fs/cgroup/scope"
PATIENCE = 300  # the guest's seconds, for a workload's next line or its end


def arm64_workload(source, *flags, **options):
    return workload(source, *flags, *SYSROOT_FLAGS, compiler=f"{TOOLS}gcc", **options)


def root_image(packages, suite):
    """A disk with those packages and the libraries that Smolder needs. It is made once."""
    key = hashlib.sha256(repr((suite, sorted(packages))).encode()).hexdigest()[:16]
    path = BUILD / "arm64" / "roots" / f"{key}.ext4"
    with made_once(path) as image, tempfile.TemporaryDirectory() as scratch:
        if image:
            root = Path(scratch, "root") if packages else SYSROOT.resolve()
            if packages:
                wanted = [*build_libraries("arm64"), *BESIDES_LIBRARIES, *packages]
                unpack_root(suite, "arm64", wanted, root)
            flags = "-q", "-b4096", "-O^has_journal,^metadata_csum", "-d", root
            subprocess.run(["/sbin/mkfs.ext4", *flags, image, "3G"], check=True, stdout=2)
    return path


class Arm64Guest(Guest):
    """Its /usr is Debian's, with those packages. With `signs`, its processor has pointer
    authentication, and is slower."""

    CONTROL_PORT = "pci-serial"
    KERNEL_FLAGS = "console=ttyAMA0 control=ttyS0 8250.nr_uarts=1"

    def __init__(self, kernel, packages=(), suite=SUITE, signs=True):
        cpu = "max,pauth-impdef=on,sve=off" if signs else "neoverse-n1"
        self.MACHINE = "qemu-system-aarch64", "-M", "virt", "-cpu", cpu
        disks = {"debian": root_image(packages, suite)}
        super().__init__(f"arm64-{kernel}", disks=disks, cpus=1, memory="1500M")
        self.run(f"""
            mkdir -p /debian /usr /lib {CGROUP}; mount /dev/debian /debian; cd /debian
            cp /etc/passwd /etc/group etc; [ -e lib ] || ln -s usr/lib lib
            for folder in usr lib etc; do mount --bind $folder /$folder; done""")
        copy = self._folder / "smolderd"
        subprocess.run([f"{TOOLS}strip", "-g", "-o", copy, ARM64_BUILD / copy.name], check=True)
        self.put(copy, "/usr/bin/smolderd")

    def _own_files(self):
        return {
            "/bin/busybox": (SYSROOT / "bin/busybox").read_bytes(),
            "/bin/guest_agent": arm64_workload("guest_agent.c", "-static").read_bytes(),
        }

    def execute(self, script, input=b"", timeout=1800):
        return super().execute(script, input, timeout)

    def put(self, source, target=None):
        """Copies a file or a folder in, by default to the path that it has here."""
        source = Path(source)
        target = Path(target or source)
        if source.is_dir():
            packed = subprocess.check_output(["tar", "-cC", source, "."])
            self.run(f'set -- {shell_line(target)}; mkdir -p "$1"; tar -xC "$1"', input=packed)
        else:
            copy = 'mkdir -p "${1%/*}"; cat >"$1"; chmod 755 "$1"'
            self.run(f"set -- {shell_line(target)}; {copy}", input=source.read_bytes())

    def install(self, program):
        if program not in self._installed:
            self.put(program)
            self._installed.add(program)
        return str(program)


class GuestProcess:
    """As much of a subprocess.Popen with pipes as the harnesses use. It is its own streams."""

    _numbers = itertools.count()

    def __init__(self, guest, line):
        self.guest, self.folder = guest, f"/tmp/process-{next(self._numbers)}"
        self.stdin = self.stdout = self
        self.returncode, self._lines_read = None, 0
        self._shell(f"""mkfifo in; touch out
            sleep 1000000 >in & echo $! >writer
            (set +e; (cd /tmp; echo 0 >{CGROUP}/cgroup.procs; exec {line}) <in >out 2>errors &
                echo $! >pid; wait $!; echo $? >status) &""")

    def _shell(self, script, **options):
        return self.guest.run(f"mkdir -p {self.folder}; cd {self.folder}; {script}", **options)

    def _wait_until(self, condition):
        """Gives up by the guest's clock, which a busy host does not hurry."""
        self._shell(f"""polls=0
            until {condition}; do
                [ $((polls += 1)) -lt {2 * PATIENCE} ] || {{ cat errors; top -bn1; exit 1; }} >&2
                sleep 0.5
            done""")

    def write(self, text):
        # Opened only to write, the pipe would block for ever once the process had ended.
        self._shell("cat 1<>in", input=text.encode())

    def flush(self):
        pass

    def readline(self):
        self._lines_read += 1
        self._wait_until(f'[ -s status ] || [ "$(wc -l <out)" -ge {self._lines_read} ]')
        line = self._shell(f"sed -n {self._lines_read}p out")
        assert line, self._shell("cat errors")
        return line

    def communicate(self, text="", **_):
        if text:
            self.write(text)
        self._shell("kill $(cat writer)")
        self._wait_until("[ -s status ]")
        self.returncode = int(self._shell("cat status"))
        return self._shell("cat out"), self._shell("cat errors")

    def kill(self):
        self._shell("kill -9 $(cat pid) $(cat writer) || true")


class GuestScope:
    """harness.scope.Scope, in a guest. An argument that is a Path is copied in."""

    path = CGROUP

    def __init__(self, guest):
        self.guest = guest

    def start(self, *command, **_):
        words = (self.guest.install(x) if isinstance(x, Path) else x for x in command)
        return GuestProcess(self.guest, shell_line(*words))

    def run(self, *command):
        process = self.start(*command)
        output, errors = process.communicate()
        assert process.returncode == 0, f"{command} exited with {process.returncode}: {errors}"
        return output


def wait_until_read(daemon):
    """Until the daemon has the tables and the names of all the files that it has met."""

    def all_read():
        daemon.settle()
        return not daemon.get("status").json()["symbols"]["pending"]

    wait_for(all_read, "the files to be read", timeout=1800)


def stacks_of(daemon, scene):
    wait_until_read(daemon)
    return user_stacks(daemon, match=f'{{scene="{scene}"}}')


def check_whole(name, stacks, is_whole=lambda stack: stack[0] != TRUNCATED):
    cut = Counter()
    for stack, samples in stacks.items():
        cut[stack[:3] + stack[3:][-2:]] += 0 if is_whole(stack) else samples
    share = 1 - cut.total() / stacks.total()
    print(f"{name}: {share:.2%} of {stacks.total()} stacks are whole", +cut or "")
    assert stacks.total() > 100
    assert share >= 0.99


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kernel", default="6.1", choices=("6.1", "6.12", "6.12-16k"))
    parser.add_argument("--suite", default=SUITE)
    parser.add_argument("--packages", default="", help="Debian's, with commas between them")
    parser.add_argument("--kind", default="cpu")
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    paths = {word: Path(word).absolute() for word in options.command}
    ours = {
        word: path
        for word, path in paths.items()
        if path.exists() and (path.is_relative_to(ROOT) or path.is_relative_to("/tmp"))
    }
    packages = options.packages.replace(",", " ").split()
    with Arm64Guest(options.kernel, packages, options.suite, signs=False) as guest:
        flags = "--cgroup", CGROUP, "--bucket=1s", "--frequency=199", "--preload-runtimes"
        daemon = GuestDaemon(guest, *flags)
        # The first run only gets its files read.
        for scene in "first", "second":
            began = daemon.get("status").json()["last_bucket_end"] or "now-1m"
            output = GuestScope(guest).run(*(ours.get(word, word) for word in options.command))
            print(f"The {scene} run printed: {output}")
            wait_until_read(daemon)
        stacks = daemon.folded(kind=options.kind, from_=began, value="samples")
        for stack, samples in stacks.most_common():
            print(";".join(stack), samples)
        print(daemon.log, daemon.get("status").json()["executables"])


if __name__ == "__main__":
    main()
