"""`make test-many-cpus`: a machine with more CPUs than a fixed map has room for."""

import re

import pytest

from harness.accounts import check_accounts
from harness.guest import Guest, GuestDaemon
from harness.programs import workload
from harness.waiting import GUEST_FLAGS

CPUS = 64
LRU_HASH = 9  # in enum bpf_map_type
LOCAL_FREE_TARGET = 128  # in the kernel's bpf_lru_list.c
SMALLEST_CACHE = 1024  # that of servers
LETTERS = "ghijklmnop"


def spelt(number):
    """Names that differ only in a number count as one."""
    return "".join(LETTERS[int(digit)] for digit in str(number))


@pytest.fixture(scope="module")
def guest():
    with Guest("6.12", cpus=CPUS, memory="2G") as booted:
        yield booted


@pytest.fixture(scope="module")
def daemon(guest):
    with GuestDaemon(guest, *GUEST_FLAGS) as started:
        yield started


def test_every_cpu_is_sampled_and_no_sample_is_lost(guest, daemon):
    """Emulated CPUs take turns, and miss their ticks meanwhile, so only four run at once."""
    assert daemon.get("status").json()["sampling"]["cpus"] == CPUS
    program = guest.install(workload("cpu_split.c"))
    guest.run(
        f"""for cpu in $(seq 0 {CPUS - 1}); do
            name=/tmp/on_$(echo $cpu | tr 0-9 {LETTERS})
            ln -s {program} $name; taskset -c $cpu $name 2 >/dev/null &
            [ $((cpu % 4)) != 3 ] || wait
        done""",
        timeout=900,
    )
    daemon.settle()
    names = daemon.get("labels/comm/values", match='{comm=~"on_.*"}').json()["values"]
    assert set(names) == {f"on_{spelt(cpu)}" for cpu in range(CPUS)}
    status = check_accounts(daemon)
    assert not any(status["sampling"]["lost"].values())
    assert not any(status["offcpu"]["lost"].values())
    assert status["sampling"]["untracked_threads"] == 0


def test_each_cache_has_room_beyond_what_the_cpus_keep_for_themselves(guest, daemon):
    maps = guest.run("for pid in $(pidof smolderd); do cat /proc/$pid/fdinfo/* || :; done")
    sizes = re.findall(rf"map_type:\t{LRU_HASH}\n.*?max_entries:\t(\d+)", maps, re.DOTALL)
    assert len(sizes) >= 3
    assert min(map(int, sizes)) - CPUS * LOCAL_FREE_TARGET >= SMALLEST_CACHE
