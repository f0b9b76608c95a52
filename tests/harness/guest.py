"""One of Debian's kernels in QEMU, with busybox, both programs, and no network.

The whole guest is the test's own, so it may profile everything and change sysctls, the clock and
the CPUs. It is emulated: timings mean nothing, and a boot costs seconds, so share one.
"""

import http.client
import io
import itertools
import select
import shlex
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

from harness import guest_image
from harness.daemon import Client, Reply, announced_url
from harness.programs import BUILD, SMOLDER, SMOLDERD, wait_for

KERNELS = ("6.1", "6.12")  # those that most tests boot; guest_image has more


def shell_line(*words):
    return shlex.join(map(str, words))


class Guest:
    """`files` are put at the guest's paths as by write_initramfs().
    `disks` maps names to raw images, which appear as /dev/NAME."""

    MACHINE = ("qemu-system-x86_64",)
    CONTROL_PORT = "isa-serial,index=1"
    KERNEL_FLAGS = "console=ttyS0 control=ttyS1 no_timer_check tsc=reliable"

    def __init__(self, kernel, files=None, disks=None, cpus=2, memory="1G", append=""):
        self.kernel = kernel
        self._installed = set()
        self._folder = Path(tempfile.mkdtemp(prefix="smolder-guest-"))
        self._mailbox = self._folder / "mailbox"
        with self._mailbox.open("wb") as mailbox:
            mailbox.truncate(256 << 20)
        disks = {"mailbox": self._mailbox, **(disks or {})}
        files = self._own_files() | guest_image.disk_driver(kernel) | (files or {})
        guest_image.write_initramfs(self._folder / "initramfs", files)

        self._control, theirs = socket.socketpair()
        options = {
            # With a thread for each CPU, attaching BPF programs under load hangs the guest.
            "-accel": "tcg,thread=single",
            "-smp": cpus,
            "-m": memory,
            "-display": "none",
            "-kernel": guest_image.kernel_image(kernel),
            "-initrd": self._folder / "initramfs",
            "-append": f"{self.KERNEL_FLAGS} quiet panic=-1 mitigations=off "
            f"cryptomgr.notests disks={len(disks)} {append}",
            "-serial": f"file:{self._folder}/console",
            "-chardev": f"socket,id=control,fd={theirs.fileno()}",
            "-device": f"{self.CONTROL_PORT},chardev=control",
        }
        # While the guest runs, its clock counts instructions of 8 ns each. By the host's clock, a
        # busy host would leave it time for nothing but its timers. With three CPUs it never boots.
        if cpus == 1:
            options["-icount"] = "shift=3"
        command = [*self.MACHINE, "-nodefaults", "-no-reboot"]
        command += map(str, itertools.chain(*options.items()))
        for name, image in disks.items():
            drive = f"if=none,id={name},format=raw,cache=unsafe,file={image}"
            # Guests share the image of a root, so what they write to it is thrown away.
            command += ["-drive", drive + (",snapshot=on" if name == "debian" else "")]
            command += ["-device", f"nvme,drive={name},serial={name}"]
        with theirs:
            self._qemu = subprocess.Popen(command, pass_fds=[theirs.fileno()])
        self._lines = self._control.makefile()
        try:
            self._read_line(300)
        except BaseException:
            self.close()
            raise

    def _own_files(self):
        return {
            f"/usr/bin/{path.name}": guest_image.without_dwarf(path, self._folder)
            for path in (SMOLDERD, SMOLDER)
        }

    def _read_line(self, timeout):
        self._control.settimeout(timeout)
        try:
            line = self._lines.readline()
        except TimeoutError:
            line = ""
        assert line, f"the guest does not answer; its console:\n{self.console[-4000:]}"
        return line

    @property
    def console(self):
        return (self._folder / "console").read_text(errors="replace")

    def _ask(self, line, payload, timeout):
        """Gives the status, output and errors. tests/workloads/guest_agent.c has the protocol."""
        with self._mailbox.open("r+b") as mailbox:
            mailbox.write(payload)
        self._control.sendall(f"{line}\n".encode())
        # Now and then QEMU's serial port holds a line's end and raises no interrupt for it. Another
        # byte shakes it loose, and the agent skips blank lines.
        while timeout > 1 and not select.select([self._control], [], [], 1)[0]:
            self._control.sendall(b"\n")
            timeout -= 1
        status, output_size, errors_size = map(int, self._read_line(timeout).split())
        with self._mailbox.open("rb") as mailbox:
            return status, mailbox.read(output_size), mailbox.read(errors_size)

    def execute(self, script, input=b"", timeout=300):
        """Runs a script under `sh -e`, and gives its status and output as bytes."""
        request = script.encode() + b"\n"
        reply = self._ask(f"run {len(request)} {len(input)}", request + input, timeout)
        return subprocess.CompletedProcess(script, *reply)

    def send(self, port, request, timeout=300):
        """Gives all that a server on the guest's loopback replies."""
        status, reply, errors = self._ask(f"send {port} {len(request)}", request, timeout)
        assert status == 0, f"port {port}: {errors}"
        return reply

    def run(self, script, text=True, **options):
        """Runs a script that must succeed, and returns its output. `command &` goes on after it."""
        done = self.execute(script, **options)
        assert done.returncode == 0, f"`{script}` exited with {done.returncode}: {done.stderr}"
        return done.stdout.decode(errors="replace") if text else done.stdout

    def read(self, path):
        return self.run(shell_line("cat", path), text=False)

    def write(self, path, content):
        self.run(f"cat >{shell_line(path)}", input=content)

    def install(self, program):
        """Copies a program in, with any library that is missing, and returns its path there."""
        path = Path("/opt", Path(program).parent.name, Path(program).name)
        for source, target in [(program, path), *((x, x) for x in guest_image.libraries(program))]:
            if target not in self._installed:
                copy = '[ -e "$1" ] || { mkdir -p "${1%/*}"; cat >"$1"; chmod 755 "$1"; }'
                self.run(f"set -- {shell_line(target)}; {copy}", input=Path(source).read_bytes())
                self._installed.add(target)
        return str(path)

    def install_daemon(self, clang):
        """Copies in the smolderd whose BPF programs that clang built, and returns its path."""
        folder = self._folder / f"clang-{clang}"
        folder.mkdir(exist_ok=True)
        return self.install(guest_image.without_dwarf(BUILD / folder.name / "smolderd", folder))

    def load_modules(self, *names):
        """In the order given, so name what a module needs before it."""
        for name in names:
            self.write(f"/tmp/{name}.ko", guest_image.kernel_module(self.kernel, name))
            self.run(f"insmod /tmp/{name}.ko")

    def close(self):
        self._qemu.kill()
        self._qemu.wait()
        self._lines.close()
        self._control.close()
        shutil.rmtree(self._folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class GuestClient(Client):
    """Calls a daemon that listens in the guest at `url`."""

    def __init__(self, guest, url):
        self.guest = guest
        self.url = url

    def exchange(self, method, target, headers, body):
        address = self.url.removeprefix("http://")
        headers = {"Host": address, "Content-Length": len(body or b""), **headers}
        head = [f"{method} {target} HTTP/1.0", *(f"{k}: {v}" for k, v in headers.items()), "", ""]
        request = "\r\n".join(head).encode() + (body or b"")
        raw = io.BytesIO(self.guest.send(address.rpartition(":")[2], request))
        reply = http.client.HTTPResponse(SimpleNamespace(makefile=lambda _: raw))
        reply.begin()
        return Reply(reply.status, reply.headers, reply.read())

    def settle(self):
        """Pauses by the guest's clock, so that polling never takes all its time."""
        now = self.get("status").json()["now"]

        def stored():
            self.guest.run("sleep 0.4")
            return (self.get("status").json()["last_bucket_end"] or 0) >= now

        wait_for(stored, "a bucket", timeout=300)


class GuestDaemon(GuestClient):
    """A smolderd in the guest. `prefix` is shell text before it, such as a variable."""

    _numbers = itertools.count()

    def __init__(self, guest, *flags, prefix="", db=None, program="/usr/bin/smolderd"):
        super().__init__(guest, None)
        self.folder = f"/tmp/daemon-{next(self._numbers)}"
        self.db = db or f"{self.folder}/smolder.db"
        command = shell_line(program, "--db", self.db, "--listen=127.0.0.1:0", *flags)
        guest.run(f"""
            mkdir {self.folder}; cd {self.folder}; touch log
            (set +e; {prefix} {command} 2>log & echo $! >pid; wait $!; echo $? >status) &""")
        guest.run(f"""cd {self.folder}
            until [ -s status ] || grep -q serving log; do sleep 0.5; done""")
        self.url = announced_url(self.log)
        assert self.url, f"smolderd exited: {self.log}"

    @property
    def log(self):
        return self.guest.run(f"cat {self.folder}/log")

    def exchange(self, *request):
        try:
            return super().exchange(*request)
        except AssertionError as error:
            ending = self.guest.run(f"cat {self.folder}/status; dmesg | tail -n 20; true")
            raise AssertionError(f"{error}\n{self.log}\n{ending}") from error

    def stop(self):
        script = f"""cd {self.folder}; [ -e status ] || kill $(cat pid)
            until [ -s status ]; do sleep 0.2; done; cat status"""
        return int(self.guest.run(script))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
