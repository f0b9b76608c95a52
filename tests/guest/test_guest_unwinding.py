"""The walk reads each kernel's own structures, so each must give whole stacks."""

from harness.guest import GuestDaemon
from harness.programs import wait_for, workload
from harness.stacks import ROUTES, names_by, routes_taken, user_stacks

SHAPES = ["by_callback", "by_signal", "by_thread", "by_large_frame", "400"]


def test_routes_are_whole_running_or_asleep(guest):
    program = guest.install(workload("stack_shapes.c", "-fomit-frame-pointer", name="shapes"))
    expected = {ROUTES[shape] for shape in SHAPES}
    with GuestDaemon(guest, "--bucket=1s", "--frequency=99") as daemon:
        wait_for(
            lambda: guest.run(f"{program} spin 100 by_alloca; echo") and is_whole(daemon), "tables"
        )
        daemon.settle()
        start = int(daemon.get("status").json()["now"]) + 1
        guest.run(f"sleep 1; {program} spin 150 {' '.join(SHAPES)}")
        sleepers = guest.run(
            f"for x in {' '.join(SHAPES)}; do {program} sleep 600000 $x & echo $!; done"
        )

        def taken(kind):
            return routes_taken(user_stacks(daemon, kind=kind, from_=start))

        try:
            wait_for(lambda: len(taken("offcpu")) >= len(expected), "the sleepers' stacks")
        finally:
            guest.run(f"kill {' '.join(sleepers.split())}")
        assert taken("cpu") == expected
        assert taken("offcpu") == expected
        assert daemon.get("status").json()["unwinding"]["method"] == "kernel"


def is_whole(daemon):
    return ROUTES["by_alloca"] in routes_taken(user_stacks(daemon))


def test_files_on_overlayfs_are_told_apart(guest):
    """Which file a mapping holds, the overlay's or the real one, differs between kernels."""
    guest.load_modules("overlay")
    script = ""
    for letter in "ab":
        program = guest.install(workload("versioned.c", f"-DVERSION=version_{letter}", name="app"))
        script += f"""
            mkdir -p /tmp/layers/{letter} /tmp/layers/empty /tmp/merged
            cp {program} /tmp/layers/{letter}/app; ln -s app /tmp/layers/{letter}/{letter}
            unshare -m sh -ec 'cd /tmp/layers
                mount -t overlay -o lowerdir={letter}:empty x /tmp/merged
                /tmp/merged/{letter} 1500'
        """
    with GuestDaemon(guest, "--bucket=1s", "--no-offcpu") as daemon:
        guest.run(script)
        wait_for(lambda: len(names_by(daemon, "comm", "version_")) == 2, "both names")
        assert names_by(daemon, "comm", "version_") == {x: {f"version_{x}"} for x in "ab"}
    guest.run("rm -r /tmp/layers /tmp/merged; rmmod overlay")
