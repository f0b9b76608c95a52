"""Modules that come and go, at the same addresses, keep their own names."""

from harness import folded, guest_image
from harness.guest import GuestDaemon
from harness.programs import wait_for, workload

MODULES = ("md4", "rmd160")


def test_modules_that_come_and_go_have_their_own_names(guest):
    churn = guest.install(workload("kernel_churn.c"))
    guest.load_modules("af_alg", "algif_hash")
    for name in MODULES:
        guest.write(f"/tmp/{name}.ko", guest_image.kernel_module(guest.kernel, name))
    with GuestDaemon(guest, "--bucket", "2s", "--frequency", 199, "--no-offcpu") as daemon:
        guest.run(f"{churn} 8 module {' '.join(MODULES)}; rmmod algif_hash af_alg")
        daemon.settle()
        for name, other in (MODULES, MODULES[::-1]):
            stacks = wait_for(lambda n=name: daemon.folded(match=f'{{thread="{n}"}}'), "samples")
            assert folded.under(stacks, f"{name}_transform_[k]") > 0
            assert folded.under(stacks, "hash_sendmsg_[k]") > 0
            assert not [frame for stack in stacks for frame in stack if frame.startswith(other)]
        assert daemon.folded(match='{service="kernel"}')
