"""Python's frames are read with each kernel's own helpers, and its own task_struct."""

import subprocess
from pathlib import Path

from harness.guest import GuestDaemon
from harness.programs import wait_for
from harness.python import DEBIAN_PYTHON, python_stacks

CGROUP = "/sys/fs/cgroup/python"
PATIENCE = 300
SCRIPT = b"""
import _thread, time
class Cart:
    def total(self):
        for _ in range(100_000): pass
def nap():
    time.sleep(0.05)
def stuck():
    time.sleep(3600)
_thread.start_new_thread(stuck, ())
while True:
    Cart().total()
    nap()
"""


def install_python(guest):
    """With no more of its library than it needs to start."""
    show = "import os, sys; print(*(getattr(m, '__file__', '') for m in sys.modules.values()))"
    files = subprocess.check_output([DEBIAN_PYTHON, "-IS", "-Xutf8", "-c", show], text=True)
    for file in map(Path, files.split()):
        guest.run(f"mkdir -p {file.parent}; cat >{file}", input=file.read_bytes())
    return guest.install(Path(DEBIAN_PYTHON).resolve())


def test_python_frames_running_waking_and_blocked(guest):
    python = install_python(guest)
    guest.write("/tmp/shop.py", SCRIPT)
    enter = f"echo $$ >{CGROUP}/cgroup.procs"
    guest.run(f"mkdir {CGROUP}; sh -ec '{enter}; exec {python} -IS -Xutf8 /tmp/shop.py' &")
    expected = {
        ("<module> (shop.py)", "Cart.total (shop.py)"): "cpu",
        ("<module> (shop.py)", "nap (shop.py)"): "offcpu",
        ("stuck (shop.py)",): "offcpu",
    }
    try:
        with GuestDaemon(guest, "--bucket=2s", "--cgroup", CGROUP) as daemon:

            def missing():
                stacks = {kind: python_stacks(daemon, kind=kind) for kind in ("cpu", "offcpu")}
                return [stack for stack, kind in expected.items() if stack not in stacks[kind]]

            wait_for(lambda: not missing(), "Python's frames", PATIENCE)

    finally:
        guest.run(f"echo 1 >{CGROUP}/cgroup.kill; until rmdir {CGROUP}; do sleep 0.1; done")
