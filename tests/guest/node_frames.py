"""JavaScript frames with each kernel's own helpers. Node is slow to start when emulated, so only
`make test-node` runs this."""

import pytest

from harness.guest import KERNELS, Guest, GuestDaemon
from harness.node import Node, frames_in
from harness.programs import wait_for

CGROUP = "/sys/fs/cgroup/node"
PATIENCE = 600
SCRIPT = b"""
const { Worker, isMainThread } = require("node:worker_threads");
const cell = new Int32Array(new SharedArrayBuffer(4));
class Cart { total() { for (let i = 0; i < 1e5; i++) cell[0] ^= i; cell[0] = 0; } }
function nap() { Atomics.wait(cell, 0, 0, 200); }
function stuck() { Atomics.wait(cell, 0, 0); }
if (isMainThread) new Worker(__filename); else stuck();
for (;;) { new Cart().total(); nap(); }
"""


@pytest.fixture(params=KERNELS)
def guest(request):
    with Guest(request.param, cpus=1) as booted:
        yield booted


def test_javascript_frames_running_waking_and_blocked(guest):
    node = guest.install(Node("node").path)
    guest.write("/tmp/shop.js", SCRIPT)
    enter = f"echo $$ >{CGROUP}/cgroup.procs"
    guest.run(f"mkdir {CGROUP}; sh -ec '{enter}; exec {node} /tmp/shop.js' &")
    expected = {"Cart.total": "cpu", "nap": "offcpu", "stuck": "offcpu"}
    with GuestDaemon(guest, "--bucket=2s", "--cgroup", CGROUP) as daemon:

        def is_seen(name, kind):
            whole = (stack for stack in daemon.folded(kind=kind) if stack[0] != "[truncated]")
            return any(frames_in("shop.js", stack) == ("<module>", name) for stack in whole)

        wait_for(lambda: all(is_seen(*x) for x in expected.items()), "the frames", PATIENCE)
