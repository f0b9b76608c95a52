"""The Debian package, installed by dpkg and run by a real systemd on Debian's default settings."""

import json
import re
import subprocess

import pytest

from harness import folded
from harness.guest import GuestClient
from harness.programs import BUILD, ROOT, wait_for, workload
from harness.systemd_guest import LOG, systemd_guest

TOKEN = "only-root-can-read-this"
CGROUP = "/sys/fs/cgroup/work"
# Under emulation it would take minutes to read every program that the guest runs.
CONFIG = f"cgroup = {CGROUP}\nfrequency = 9\nbucket = 2s\ntoken-file = /etc/smolder/tokens\n"


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def package():
    output("make", "deb", "REUSE_BUILD=1", "DEB_BUILD_OPTIONS=noautodbgsym", cwd=ROOT)
    return next((BUILD / "deb").glob("smolder_*.deb"))


def repack(package, folder, suffix):
    """The same files under a later version, uncompressed because the guest is slow."""
    tree, repacked = folder / f"tree{suffix}", folder / f"smolder{suffix}.deb"
    output("dpkg-deb", "--raw-extract", package, tree)
    control = tree / "DEBIAN/control"
    control.write_text(re.sub(r"(?m)^Version: .*", rf"\g<0>{suffix}", control.read_text()))
    output("dpkg-deb", "-Znone", "--build", tree, repacked)
    return repacked.read_bytes()


def test_the_package_is_complete_and_lintian_has_no_complaint(package):
    listed = set(re.findall(r" \.(/\S+)", output("dpkg-deb", "--contents", package)))
    assert listed >= {
        "/usr/bin/smolderd",
        "/usr/bin/smolder",
        "/etc/smolder/smolderd.conf",
        "/usr/share/man/man1/smolder.1.gz",
        "/usr/share/man/man5/smolderd.conf.5.gz",
        "/usr/share/man/man8/smolderd.8.gz",
        "/usr/share/bash-completion/completions/smolder",
        "/usr/share/zsh/vendor-completions/_smolder",
    }
    assert listed & {f"{usr}/lib/systemd/system/smolderd.service" for usr in ("", "/usr")}
    output("lintian", "--allow-root", "--fail-on", "error,warning", package)


def test_the_sandbox_scores_well():
    unit = ROOT / "systemd/smolderd.service"
    report = output("systemd-analyze", "security", "--offline=true", unit)
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", report)[1]) <= 3.5


def stripped_program(folder):
    """With its names in a debug file beside it."""
    program, debug = folder / "program", folder / "program.debug"
    output("objcopy", "--only-keep-debug", workload("syscall_loop.c"), debug)
    strip = ["--strip-all", f"--add-gnu-debuglink={debug}"]
    output("objcopy", *strip, workload("syscall_loop.c"), program)
    return {f"/var/private/{path.name}": path.read_bytes() for path in (program, debug)}


def service(guest, name):
    return guest.run(f"systemctl show smolderd --value -p {name}").strip()


def install(guest, path):
    # The libraries are there as files, but dpkg does not know them as packages.
    guest.run(f"/usr/bin/dpkg --force-depends,bad-path,confold --install {path} 2>&1")
    assert service(guest, "ActiveState") == "active", guest.console + guest.run(f"cat {LOG}")


def test_installed_it_profiles_another_user_and_an_upgrade_keeps_the_data(package, tmp_path):
    files = {
        "/var/first.deb": repack(package, tmp_path, ""),
        "/var/second.deb": repack(package, tmp_path, "+1"),
        "/etc/smolder/smolderd.conf": CONFIG.encode(),
        **stripped_program(tmp_path),
    }
    with systemd_guest("6.1", files) as guest:
        assert guest.run("cat /proc/sys/kernel/perf_event_paranoid") == "3\n"
        guest.run(f"mkdir {CGROUP}; umask 077; echo {TOKEN} >/etc/smolder/tokens")
        install(guest, "/var/first.deb")
        assert service(guest, "UnitFileState") == "enabled"
        # The unit has a /tmp of its own, so it must look in the program's root, as for a container.
        guest.run(f"""
            mv /var/private /tmp/nobody; chown -R nobody /tmp/nobody; chmod -R go= /tmp/nobody
            /usr/bin/setpriv --reuid=65534 --regid=65534 --clear-groups /tmp/nobody/program &
            echo $! >{CGROUP}/cgroup.procs""")

        daemon = GuestClient(guest, "http://127.0.0.1:7451")
        assert daemon.request("status").status == 401
        daemon.headers = {"Authorization": f"Bearer {TOKEN}"}

        def named_stacks():
            stacks = daemon.folded(focus="^read_zeroes$")
            return [s for s in stacks if "main" in s and "ksys_read_[k]" in s]

        wait_for(named_stacks, "the program's and the kernel's functions to be named", 180)
        guest.run(f"echo 1 >{CGROUP}/cgroup.kill")
        status = guest.run(f"cat /proc/{service(guest, 'MainPID')}/status")
        assert re.findall(r"Cap(?:Inh|Prm|Eff|Amb):\s+(\w+)", status) == ["0" * 16] * 4
        assert guest.run("stat -c '%U %a' /var/lib/smolder") == "smolder 750\n"
        assert service(guest, "WatchdogTimestampMonotonic") != "0"

        daemon.settle()
        before = daemon.folded(focus="^read_zeroes$")
        old_process = service(guest, "MainPID")
        install(guest, "/var/second.deb")
        assert service(guest, "MainPID") != old_process
        assert daemon.folded(focus="^read_zeroes$") == before and folded.total(before) > 0
        shown = json.loads(guest.run(f"SMOLDER_TOKEN={TOKEN} smolder status --json"))
        assert shown["collecting"] and shown["settings"]["bucket"] == 2
        assert service(guest, "NRestarts") == "0"

        guest.run("sed -i /token-file/d /etc/smolder/smolderd.conf; systemctl restart smolderd")
        stranger = "/usr/bin/setpriv --reuid=65534 --regid=65534 --clear-groups smolder status"
        assert "sudo usermod -aG smolder nobody" in guest.run(f"smolder status; ! {stranger} 2>&1")
        guest.run(f"sed -i '/^smolder:/s/$/nobody/' /etc/group; {stranger}")

        guest.run("/usr/bin/dpkg --force-bad-path --remove smolder; ls /var/lib/smolder/smolder.db")
        assert service(guest, "ActiveState") == "inactive"
