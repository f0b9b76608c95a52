"""The walk reads each kernel's own structures, so each must give whole stacks."""

import pytest

from harness.guest import GuestDaemon
from harness.programs import wait_for, workload
from harness.stacks import ROUTES, names_by, routes_taken, user_stacks

CGROUP = "/sys/fs/cgroup/unwinding"
SHAPES = ["by_callback", "by_signal", "by_thread", "400"]
PATIENCE = 300


def scoped(command):
    return f"sh -ec 'echo $$ >{CGROUP}/cgroup.procs; exec {command}'"


@pytest.fixture(scope="module")
def daemon(guest):
    guest.run(f"mkdir {CGROUP}")
    with GuestDaemon(guest, "--bucket=2s", "--cgroup", CGROUP) as started:
        yield started
    guest.run(f"echo 1 >{CGROUP}/cgroup.kill; until rmdir {CGROUP}; do sleep 0.1; done")


def test_routes_are_whole_running_or_asleep(guest, daemon):
    program = guest.install(workload("stack_shapes.c", "-fomit-frame-pointer", name="shapes"))

    def taken(kind):
        return routes_taken(user_stacks(daemon, kind=kind, from_="now-1h"))

    def has_tables():
        guest.run(scoped(f"{program} spin 300 by_alloca"))
        return ROUTES["by_alloca"] in taken("cpu")

    wait_for(has_tables, "tables and names", PATIENCE)
    guest.run(scoped(f"{program} spin 300 {' '.join(SHAPES)}"))
    for shape in [*SHAPES, "by_large_frame"]:
        guest.run(scoped(f"{program} sleep 3000000 {shape}") + " &")

    expected = {ROUTES[shape] for shape in SHAPES}
    wait_for(lambda: taken("cpu") >= expected, "the running stacks", PATIENCE)
    expected.add(ROUTES["by_large_frame"])
    wait_for(lambda: taken("offcpu") >= expected, "the sleepers' stacks", PATIENCE)
    assert daemon.get("status").json()["unwinding"]["method"] == "kernel"


def test_files_on_overlayfs_are_told_apart(guest, daemon):
    """Which file a mapping holds, the overlay's or the real one, differs between kernels."""
    guest.load_modules("overlay")
    for letter in "ab":
        program = guest.install(workload("versioned.c", f"-DVERSION=version_{letter}", name="app"))
        guest.run(f"""
            mkdir -p /tmp/layers; cd /tmp/layers; mkdir -p {letter} empty merged
            cp {program} {letter}/app; ln -s app {letter}/{letter}
            echo 'mount -t overlay -o lowerdir={letter}:empty x merged' >{letter}.sh
            echo 'exec merged/{letter} 3000000' >>{letter}.sh
            {scoped(f"unshare -m sh -e {letter}.sh")} &""")
    wait_for(lambda: len(names_by(daemon, "comm", "version_")) == 2, "both names", PATIENCE)
    assert names_by(daemon, "comm", "version_") == {x: {f"version_{x}"} for x in "ab"}
