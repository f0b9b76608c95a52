"""A read-only FUSE mirror of a folder, which can stop answering as a network mount does.

It is mounted in a namespace of its own. While it is stalled it has taken each request, so that not
even SIGKILL ends a wait for it."""

import os
import subprocess
import sys
import time
from pathlib import Path

import fusepy


class Mirror(fusepy.Operations):
    def __init__(self, source, switch):
        self.source, self.switch = source, Path(switch)

    def __call__(self, operation, path, *arguments):
        while self.switch.exists():
            time.sleep(0.05)
        return super().__call__(operation, self.source + path, *arguments)

    def getattr(self, path, _=None):
        status = os.lstat(path)
        fields = "mode", "nlink", "size", "uid", "gid", "mtime", "ctime"
        return {f"st_{field}": getattr(status, f"st_{field}") for field in fields}

    def read(self, path, size, offset, _):
        with open(path, "rb") as file:
            return os.pread(file.fileno(), size, offset)


class StallingMount:
    """What is put in `source` shows under `point`, to commands that start with `enter`."""

    def __init__(self, folder):
        self.source, self.point, self.switch = (folder / x for x in ("source", "mount", "stalled"))
        self.source.mkdir()
        self.point.mkdir()
        command = "unshare", "--mount", sys.executable, __file__
        self.server = subprocess.Popen([*command, self.source, self.point, self.switch])
        self.enter = "nsenter", f"--mount=/proc/{self.server.pid}/ns/mnt"

    def is_up(self):
        assert self.server.poll() is None, "the FUSE server exited"
        return str(self.point) in Path(f"/proc/{self.server.pid}/mounts").read_text()

    def stall(self):
        self.switch.touch()

    def resume(self):
        self.switch.unlink(missing_ok=True)

    def close(self):
        self.server.kill()
        self.server.wait()


if __name__ == "__main__":
    source, point, switch = sys.argv[1:]
    fusepy.FUSE(Mirror(source, switch), point, foreground=True, ro=True, allow_other=True)
