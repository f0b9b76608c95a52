"""The check of a daemon whose BPF programs another clang built. mk/compilers.mk builds those."""

import os

from harness.guest import Guest, GuestDaemon
from harness.programs import wait_for, workload
from harness.stacks import ROUTES, routes_taken, user_stacks
from harness.waiting import GUEST_FLAGS

VERIFIER_BUDGET = 1_000_000
RECENT_CLANG = os.environ.get("RECENT_CLANG", "22")


def check_build(guest: Guest, clang: str, hook: str) -> None:
    """It loads with room to spare, and takes whole stacks of threads that run and that sleep."""
    shapes = guest.install(workload("stack_shapes.c", "-fomit-frame-pointer", name="shapes"))
    guest.run(f"ln -sf {shapes} /tmp/cpu; ln -sf {shapes} /tmp/offcpu")
    flags = *GUEST_FLAGS, "--frequency=199", "--preload-runtimes"
    options = {"program": guest.install_daemon(clang), "prefix": f"SMOLDER_OFFCPU_HOOK={hook}"}
    with GuestDaemon(guest, *flags, **options) as daemon:
        sampling = daemon.get("status").json()["sampling"]
        assert sampling["compiler"].startswith(f"clang {clang}.")
        assert 1000 < sampling["verified_instructions"] < VERIFIER_BUDGET / 2

        def taken(kind: str) -> set:
            match = f'{{comm="{kind}",wait=~"|sleep"}}'
            return routes_taken(user_stacks(daemon, kind=kind, match=match))

        def both_seen() -> bool:
            guest.run("/tmp/cpu spin 50 by_callback; /tmp/offcpu sleep 50 by_signal")
            daemon.settle()
            return bool(taken("cpu") and taken("offcpu"))

        wait_for(both_seen, "samples", timeout=300)
        routes = taken("cpu"), taken("offcpu")
        assert routes == ({ROUTES["by_callback"]}, {ROUTES["by_signal"]}), routes
