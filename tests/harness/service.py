"""What the tests of running smolderd as a service share."""

import re
import shutil
import socket
import subprocess
import tempfile
import urllib.parse
from pathlib import Path

from harness.debian import Suite
from harness.programs import BUILD, SMOLDERD

# Burns this many seconds of CPU, and prints how much it really used.
BURN = "import sys, time\nwhile time.process_time() < float(sys.argv[1]): sum(range(9999))\n"
BURN += "print(time.process_time())"


def burner(seconds):
    return ["/usr/bin/python3", "-S", "-c", BURN, str(seconds)]


def run_smolderd(*flags, wrapper=()):
    """For a daemon that is expected to exit by itself. A later flag wins over these."""
    command = [*wrapper, SMOLDERD, "--config=/dev/null", "--listen=127.0.0.1:0", "--no-collect"]
    return subprocess.run([*command, *map(str, flags)], capture_output=True, text=True, timeout=120)


def sole_message(done, status):
    assert done.returncode == status, done.stderr
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def process_status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, value in (line.split(":", 1) for line in lines)}


def has_ended(pid):
    try:
        return process_status(pid)["State"].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def children(parent):
    return [int(pid) for pid in Path(f"/proc/{parent}/task/{parent}/children").read_text().split()]


def only_child(parent):
    (pid,) = children(parent)
    return pid


def collector_pid(daemon):
    return only_child(daemon.process.pid)


def connect(daemon):
    url = urllib.parse.urlsplit(daemon.url)
    return socket.create_connection((url.hostname, url.port), timeout=60)


def scrape(daemon):
    """Maps each series of /metrics, as written there without the prefix, to its value."""
    samples = re.findall(r"^smolder_(.*) (\S+)$", daemon.get("/metrics").text, re.M)
    return {series: float(value) for series, value in samples}


def import_release(daemon, release, start, parse):
    """Twenty minutes of the service `shop`, from `start` minutes ago."""
    for minute in range(20):
        costs = {"parse": parse, "render": 3000, "log": 2000, "route": 2000, "auth": 1000}
        text = "".join(f"main;{name} {cost + minute % 3}\n" for name, cost in costs.items())
        labels = f'{{service="shop",release="{release}"}}'
        daemon.post("import", text, time=f"now-{start - minute}m", duration="1m", labels=labels)


def promtool():
    """Unpacked if need be, since installing Debian's package would start a Prometheus."""
    found = Path(shutil.which("promtool") or BUILD / "tools" / "promtool")
    if not found.exists():
        found.parent.mkdir(parents=True, exist_ok=True)
        with Suite("bookworm") as suite, tempfile.TemporaryDirectory(dir=found.parent) as scratch:
            suite.unpack(["prometheus"], Path(scratch))
            Path(scratch, "usr/bin/promtool").rename(found)
    return found
