"""A guest whose first process is this machine's own systemd, with dpkg to install a package."""

import subprocess
from pathlib import Path

from harness.guest import Guest

# A service's sandbox cannot be built on the initramfs itself, so the root moves to a tmpfs.
INIT = b"""#!/bin/busybox sh
/bin/busybox mkdir /new
/bin/busybox mount -t tmpfs -o mode=755 root /new
/bin/busybox mv /bin /etc /lib /lib64 /usr /var /new
cd /new
bin/busybox mkdir -p proc sys dev run tmp var/tmp var/log home root
bin/busybox find etc -type f -exec bin/busybox chmod 644 {} +
exec bin/busybox switch_root /new /lib/systemd/systemd --log-target=console
"""

LOG = "/var/log/services.log"

UNITS = {
    "service.d/log.conf": f"[Service]\nStandardOutput=append:{LOG}\n",
    "default.target": "[Unit]\nWants=commands.service multi-user.target\n",
    "commands.service": "[Unit]\nFailureAction=poweroff-immediate\n"
    "[Service]\nPassEnvironment=disks control\nExecStart=/usr/bin/commands\n",
    **dict.fromkeys(["sysinit.target", "basic.target", "multi-user.target"], "[Unit]\n"),
}

PROGRAMS = [
    *("/lib/systemd/systemd", "/bin/systemctl", "/bin/systemd-sysusers", "/usr/bin/setpriv"),
    *("/usr/bin/dpkg", "/usr/bin/dpkg-deb", "/usr/bin/dpkg-split", "/usr/bin/dpkg-query"),
    *("/bin/tar", "/usr/bin/perl", "/usr/bin/deb-systemd-helper", "/usr/bin/deb-systemd-invoke"),
    *Path("/usr/lib/systemd").glob("systemd-executor"),  # which systemd has from 255 on
]


def perl_modules():
    listed = subprocess.run(["dpkg", "-L", "perl-base"], capture_output=True, text=True).stdout
    modules = [Path(path) for path in listed.split() if path.endswith((".pm", ".so"))]
    return {path: path.read_bytes() for path in modules}


def systemd_guest(kernel, files):
    """Smolder's programs are in it only once a package has been installed."""
    own = {
        "/init": INIT,
        "/usr/bin/commands": Path(__file__).with_name("guest_init.sh"),
        "/etc/os-release": b"ID=debian\n",
        "/etc/machine-id": b"0123456789abcdef0123456789abcdef\n",
        "/var/lib/dpkg/status": b"",
        **{f"/etc/systemd/system/{name}": text.encode() for name, text in UNITS.items()},
        **{program: program for program in PROGRAMS},
        **perl_modules(),
    }
    guest = Guest(kernel, files=own | files, cpus=1)
    guest.run("rm -f /usr/bin/smolder /usr/bin/smolderd; mkdir /var/lib/dpkg/updates")
    return guest
