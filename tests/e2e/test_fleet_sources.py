"""The tests of one host's queries, Grafana calls and release diffs, answered from ClickHouse."""

import contextlib

import pytest

from e2e.test_diffs import (  # noqa: F401
    test_a_new_release_is_judged_unasked_without_its_warm_up,
    test_a_withdrawn_canary_is_not_the_base_of_the_next_release,
    test_any_two_releases_of_a_service_can_be_picked,
    test_hosts_are_replicates,
    test_two_windows_of_unequal_length_are_unchanged_with_the_same_cores,
)
from e2e.test_grafana import *  # noqa: F403
from e2e.test_holder_queries import *  # noqa: F403
from e2e.test_memory_queries import *  # noqa: F403
from e2e.test_own_code import (  # noqa: F401
    own_server,
    test_lines_are_those_of_one_release,
    test_own_code_keeps_the_total_in_every_query,
)
from e2e.test_queries import *  # noqa: F403
from harness.fleet import Fleet


@pytest.fixture(scope="module")
def new_daemon(shards):
    @contextlib.contextmanager
    def new(folder, *flags):
        with Fleet(shards, folder) as fleet:
            yield fleet.round_trip(*flags)

    return new


@pytest.fixture
def start_daemon(fleet):
    return fleet.round_trip
