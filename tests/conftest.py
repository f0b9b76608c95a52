"""Fixtures for every pytest suite. Nothing here skips: a test that cannot run fails."""

import contextlib
import itertools
import signal

import pytest

from harness.daemon import Daemon
from harness.scope import Scope

# A shell starts a background job with these ignored, which the tests' programs would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture
def scope():
    with Scope() as made:
        yield made


@pytest.fixture
def start_daemon(tmp_path):
    """Starts daemons with the given flags, and stops them when the test ends."""
    numbers = itertools.count()
    with contextlib.ExitStack() as daemons:

        def start(*flags, **options):
            folder = tmp_path / f"daemon-{next(numbers)}"
            return daemons.enter_context(Daemon(folder, *flags, **options))

        yield start


@pytest.fixture
def server(start_daemon):
    """A daemon that only serves and imports."""
    return start_daemon("--no-collect")


@pytest.fixture
def profiler(scope, start_daemon):
    """A daemon that samples `scope`, often and into short buckets."""
    return start_daemon("--cgroup", scope.path, "--bucket", "1s", "--frequency", 499)
