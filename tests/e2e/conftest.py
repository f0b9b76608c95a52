"""Fixtures for the tests of a fleet, and of runtimes' lines."""

import pytest

from harness import clickhouse
from harness.daemon import Daemon
from harness.fleet import Fleet
from harness.running_lines import Stage
from harness.scope import Scope
from harness.waiting import QUICK


@pytest.fixture(scope="module")
def new_daemon():
    """Makes the daemon of a module whose tests test_fleet_sources.py also runs on a fleet."""
    return Daemon


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    """Two ClickHouse servers that are one cluster."""
    with clickhouse.running(tmp_path_factory.mktemp("clickhouse"), 2) as servers:
        yield servers


@pytest.fixture
def fleet(shards, tmp_path):
    with Fleet(shards, tmp_path) as made:
        yield made


@pytest.fixture(scope="module")
def lines_stage(tmp_path_factory):
    with Scope() as scope:
        flags = "--cgroup", scope.path, *QUICK, "--label-from-env", "scene=SCENE"
        with Daemon(tmp_path_factory.mktemp("lines"), *flags) as daemon:
            yield Stage(scope, daemon)
