"""What a profile should show for a program that measures its own CPU time."""

import subprocess

import pytest


class CpuTime:
    """Runs a program that prints the nanoseconds of CPU that the kernel billed it.

    Time that a hypervisor steals is not billed. Ticks count it if it goes in pieces shorter than
    their period, and miss it otherwise, so the right answer lies between the bill and the bill plus
    the stolen time. perf's task clock runs on through a theft, which measures it.
    """

    def __init__(self, scope, *command, timeout=300):
        perf = ["perf", "stat", "-x,", "-e", "task-clock,user_time,system_time", "--"]
        done = subprocess.run(
            [*perf, *scope.command(*command)], capture_output=True, text=True, timeout=timeout
        )
        assert done.returncode == 0, done.stderr
        on_cpu, user, system = (int(line.split(",")[3]) for line in done.stderr.splitlines()[-3:])
        self.billed = int(done.stdout)
        self.stolen = max(0, on_cpu - user - system)

    def within(self, share):
        half = self.stolen / 2
        return pytest.approx(self.billed + half, abs=share * self.billed + half)
