"""The tests of imported kinds, lines, labels and namesakes, answered from ClickHouse."""

from e2e.test_fleet_sources import new_daemon  # noqa: F401
from e2e.test_imported_namesakes import *  # noqa: F403
from e2e.test_kinds import *  # noqa: F403
