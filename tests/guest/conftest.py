"""One boot of each kernel serves every test that leaves the machine as it found it."""

import pytest

from harness.guest import KERNELS, Guest


@pytest.fixture(scope="session", params=KERNELS)
def guest(request):
    with Guest(request.param) as booted:
        yield booted
