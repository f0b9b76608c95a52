"""Python's running lines, against a workload's own clock and Python's own tracebacks."""

import json
from collections import Counter

import pytest

from harness.programs import WORKLOADS
from harness.python import PYTHONS
from harness.running_lines import lines_in, marks

SOURCE = WORKLOADS / "python" / "lines.py"
AT = marks(SOURCE)
PHASES = [("heavy",), ("first_call", "light"), ("second_call", "light"), ("loop",)]


@pytest.mark.parametrize("python", PYTHONS)
def test_time_is_on_the_lines_that_spent_it(lines_stage, python):
    told = json.loads(lines_stage.run(python, SOURCE))
    lines = lines_in(SOURCE, lines_stage.stacks())
    working = Counter({s[1:]: n for s, n in lines.items() if s[0] == AT["phases"]})
    assert working[AT["loop"],] and working[AT["body"],]
    working[AT["loop"],] += working.pop((AT["body"],))
    for phase, seconds in zip(PHASES, told["spent"], strict=True):
        ours = working[tuple(AT[name] for name in phase)] / working.total()
        assert ours == pytest.approx(seconds / sum(told["spent"]), abs=0.1), (phase, working)

    waits = lines_stage.stacks(kind="offcpu")
    seen = {tuple(x.line for x in stack if x.file.endswith(".py")) for stack in waits}
    assert set(map(tuple, told["waits"])) - seen == set()
