"""How the daemon's memory grows with the number of CPUs, in emulated machines."""

import re

from harness.guest import Guest, GuestDaemon

EACH_PROCESS = "for pid in $(pidof smolderd); do cat /proc/$pid/{} || :; done"
MAP_SIZE = r"memlock:\t(\d+)\nmap_id:\t(\d+)"


def megabytes(cpus):
    """Of its BPF maps, and of its processes' own memory."""
    with Guest("6.12", cpus=cpus, memory="2G") as guest, GuestDaemon(guest) as daemon:
        daemon.settle()
        infos = guest.run(EACH_PROCESS.format("fdinfo/*"))
        maps = {id: int(size) for size, id in re.findall(MAP_SIZE, infos)}
        own = re.findall(r"Pss_Anon:\s+(\d+)", guest.run(EACH_PROCESS.format("smaps_rollup")))
        return sum(maps.values()) / 1e6, sum(map(int, own)) * 1024 / 1e6


def run(quick: bool) -> str:
    few, many = 2, 8 if quick else 64
    sizes = {cpus: megabytes(cpus) for cpus in (few, many)}
    each = (sum(sizes[many]) - sum(sizes[few])) / (many - few)
    return "\n".join(
        [
            "| CPUs | BPF maps, MB | Its processes' own memory, MB |",
            "|--:|--:|--:|",
            *(f"| {cpus} | {maps:.1f} | {own:.1f} |" for cpus, (maps, own) in sizes.items()),
            "",
            f"Each further CPU adds {each * 1000:.0f} KB. These are idle guests with Linux 6.12, "
            "after one bucket at the defaults.",
        ]
    )
