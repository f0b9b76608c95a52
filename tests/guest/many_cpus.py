"""`make test-many-cpus`: a machine with more CPUs than a fixed map has room for."""

import re

from harness import folded
from harness.guest import Guest, GuestDaemon
from harness.programs import workload
from harness.waiting import GUEST_FLAGS

CPUS = 40
LRU_HASH = 9  # in enum bpf_map_type
LOCAL_FREE_TARGET = 128  # in the kernel's bpf_lru_list.c


def test_forty_cpus_are_sampled_and_leave_room_in_each_cache():
    with Guest("6.12", cpus=CPUS, memory="2G") as guest, GuestDaemon(guest, *GUEST_FLAGS) as daemon:
        assert daemon.get("status").json()["sampling"]["cpus"] == CPUS
        guest.run(f"taskset -c {CPUS - 1} {guest.install(workload('cpu_split.c'))} 1")
        daemon.settle()
        assert folded.total(daemon.folded(match='{service="cpu_split"}')) > 0

        maps = guest.run("for pid in $(pidof smolderd); do cat /proc/$pid/fdinfo/* || :; done")
        sizes = re.findall(rf"map_type:\t{LRU_HASH}\n.*?max_entries:\t(\d+)", maps, re.DOTALL)
        assert len(sizes) >= 3
        assert min(map(int, sizes)) - CPUS * LOCAL_FREE_TARGET >= 4096
