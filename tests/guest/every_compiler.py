"""`make test-compilers`: the programs as each clang builds them, on each kernel, with each hook."""

import os

import pytest

from harness.compilers import check_build
from harness.guest import Guest
from harness.guest_image import PACKAGES


@pytest.fixture(
    scope="module", params=[pytest.param(x, marks=pytest.mark.xdist_group(x)) for x in PACKAGES]
)
def guest(request):
    with Guest(request.param, cpus=1, memory="2G") as booted:
        yield booted


@pytest.mark.parametrize("clang", os.environ["CLANG_VERSIONS"].split())
def test_each_clangs_build_samples(guest, clang):
    for hook in ("fentry", "sys_exit", *["sched_exit_tp"] * (guest.kernel == "newest")):
        check_build(guest, clang, hook)
