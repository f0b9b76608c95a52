"""A boot and a daemon's start cost more than any test, so all the tests on a kernel share them.

`make test` runs test_core.py on 6.1. `make test-arm64` names the other kernels and files.
"""

import os

import pytest

from harness import programs
from harness.arm64 import CGROUP, Arm64Guest, GuestScope
from harness.guest import GuestDaemon
from harness.running_lines import Stage

KERNEL = os.environ.get("ARM64_KERNEL", "6.1")
PACKAGES = os.environ.get("ARM64_PACKAGES", "").split()
SUITE = os.environ.get("ARM64_SUITE", "bookworm")


@pytest.fixture(scope="session")
def guest():
    with Arm64Guest(KERNEL, PACKAGES, SUITE) as booted, pytest.MonkeyPatch.context() as patch:
        patch.setattr(programs, "SLOWNESS", 10)
        yield booted


@pytest.fixture(scope="session")
def scope(guest):
    return GuestScope(guest)


@pytest.fixture(scope="session")
def daemon(guest):
    flags = ["--bucket=1s", "--frequency=299", "--sample-label=tenant"]
    flags += ["--label-from-env=scene=SCENE", *(["--preload-runtimes"] if PACKAGES else [])]
    with GuestDaemon(guest, "--cgroup", CGROUP, *flags) as started:
        yield started


@pytest.fixture(scope="session")
def stage(scope, daemon):
    return Stage(scope, daemon)
