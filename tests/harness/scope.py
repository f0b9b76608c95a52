"""A cgroup of the test's own, so that a daemon sees only what the test started."""

import contextlib
import itertools
import os
import subprocess
from pathlib import Path

from harness.programs import wait_for

_numbers = itertools.count()


def in_container(file):
    """Starts a command in namespaces of its own, which alone have a copy of the file in /mnt."""
    inside = f'mount -t tmpfs none /mnt; cp {file} /mnt; exec "$@"'
    return "unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec", inside, "sh"


def cgroup2_root():
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, where, kind, *_ = line.split()
        if kind == "cgroup2":
            return Path(where)
    raise RuntimeError("cgroup v2 is not mounted")


class Scope:
    def __init__(self):
        self.path = cgroup2_root() / f"smolder-test-{os.getpid()}-{next(_numbers)}"
        self.path.mkdir()
        self.processes = []

    def command(self, *command, below=""):
        """The command, wrapped so that it joins the cgroup, or one `below` it, before it starts."""
        group = self.path / below
        group.mkdir(parents=True, exist_ok=True)
        enter = 'echo $$ >"$0/cgroup.procs" && exec "$@"'
        return ["sh", "-c", enter, str(group), *map(str, command)]

    def start(self, *command, below="", **options):
        options.setdefault("text", True)
        process = subprocess.Popen(self.command(*command, below=below), **options)
        self.processes.append(process)
        return process

    def run(self, *command, timeout=300, **options):
        """Runs a command to its end, which must be a success, and returns its output."""
        process = self.start(*command, stdout=subprocess.PIPE, **options)
        output, _ = process.communicate(timeout=timeout)
        assert process.returncode == 0, f"{command} exited with {process.returncode}"
        return output

    @contextlib.contextmanager
    def frozen(self):
        (self.path / "cgroup.freeze").write_text("1")
        try:
            yield
        finally:
            (self.path / "cgroup.freeze").write_text("0")

    def close(self):
        (self.path / "cgroup.kill").write_text("1")
        for process in self.processes:
            process.kill()
            process.wait()
        events = self.path / "cgroup.events"
        wait_for(lambda: "populated 0" in events.read_text(), "the cgroup to empty")
        for folder, _, _ in os.walk(self.path, topdown=False):
            os.rmdir(folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
