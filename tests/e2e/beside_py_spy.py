"""Python's running lines against py-spy's. `make test-python` runs it, since it fetches py-spy."""

import re
import subprocess
from collections import Counter

from harness import folded, peers
from harness.programs import WORKLOADS
from harness.python import DEBIAN_PYTHON, find_py_spy
from harness.running_lines import lines_in, marks

SOURCE = WORKLOADS / "python" / "lines.py"
AT = marks(SOURCE)


def working(lines):
    return Counter({stack: n for stack, n in lines.items() if stack[0] == AT["phases"]})


def test_lines_are_those_of_py_spy(lines_stage, tmp_path):
    file = tmp_path / "py-spy.folded"
    record = find_py_spy(), "record", "--format=raw", "--rate=300", "--output", file
    subprocess.run([*record, "--", DEBIAN_PYTHON, SOURCE], input=b"\n", capture_output=True)

    def line_of(name):
        found = re.search(r"\(lines\.py:(\d+)\)", name)
        return found and int(found[1])

    theirs = working(peers.renamed(folded.parse(file.read_text()), line_of))
    lines_stage.run(DEBIAN_PYTHON, SOURCE)
    ours = working(lines_in(SOURCE, lines_stage.stacks()))
    assert theirs.total() > 100
    for total in False, True:
        assert peers.largest_gap(ours, theirs, total=total)[0] < 15, (ours, theirs)
