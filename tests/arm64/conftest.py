"""A boot and a daemon's start cost more than any test, so all the tests on a kernel share them.

`make test` runs test_core.py on 6.1. `make test-arm64` names the other kernels and files.
"""

import os

import pytest

from harness.arm64 import CGROUP, Arm64Guest, GuestScope
from harness.guest import GuestDaemon

KERNEL = os.environ.get("ARM64_KERNEL", "6.1")
PACKAGES = os.environ.get("ARM64_PACKAGES", "").split()
SUITE = os.environ.get("ARM64_SUITE", "bookworm")


@pytest.fixture(scope="session")
def guest():
    with Arm64Guest(KERNEL, PACKAGES, SUITE, signs=not os.environ.get("ARM64_UNSIGNED")) as booted:
        yield booted


@pytest.fixture(scope="session")
def scope(guest):
    return GuestScope(guest)


@pytest.fixture(scope="session")
def daemon(guest):
    flags = (
        "--bucket=1s",
        "--frequency=299",
        "--label-from-env=scene=SCENE",
        "--sample-label=tenant",
    )
    with GuestDaemon(guest, "--cgroup", CGROUP, *flags) as started:
        yield started
