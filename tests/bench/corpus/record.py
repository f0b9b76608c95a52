"""Records runs of real servers as pprof files, so that the method can be tried on them quickly.

Each run is a restart with traffic of its own. A server's folder has a run's files in NUMBER.zip,
which is written whole, so a recording that was stopped goes on where it was."""

import json
import math
import random
import socket
import subprocess
import tempfile
import time
import zipfile
from contextlib import ExitStack
from pathlib import Path

from harness.daemon import Daemon
from harness.programs import BUILD, ROOT, wait_for
from harness.scope import Scope
from harness.servers import free_port

# Five times the daemon's limit, so that 30,000 samples take seconds. It needs a build of its own.
FREQUENCY = 4999
FAST_BUILD = BUILD / "fast"
FULL = 30_000
RISE = 0.3
SHARE = 0.1
SHORTEST = 8
NEIGHBOUR = "import time\nm = bytearray(1 << 26)\nwhile True:\n  m[:] = m[::-1]; time.sleep(0.1)"
# The files of each second: their kinds, and the labels that they stand for.
PARTS = {
    "cpu": ("cpu", ""),
    "lock": ("offcpu", 'wait="lock"'),
    "runqueue": ("offcpu", 'wait="runqueue"'),
}


def plan(pairs):
    """Each run's role. A plain pair is a base and a target; every third target is also the base of
    a run in which `price` does more."""
    for pair in range(pairs):
        yield from ("base", "target", "planted")[: 2 if pair % 3 else 3]


def build_daemon():
    limit = f"CPPFLAGS=-DHIGHEST_FREQUENCY={FREQUENCY}"
    program = (FAST_BUILD / "smolderd").relative_to(ROOT)
    subprocess.run(["make", "-sC", ROOT, f"BUILD={program.parent}", limit, program], check=True)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def cpu_seconds(scope):
    return int((scope.path / "server" / "cpu.stat").read_text().split()[1]) / 1e6


def serve(server, scope, folder, run):
    """Returns the window of one run, in whole seconds."""
    port = free_port()
    command = ["env", f"PORT={port}", f"ROUNDS={run['rounds']}", *server.command(folder, port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with Scope() as others, ExitStack() as stack:
        process = scope.start(*command, below="server", **quiet)
        stack.callback(process.wait)
        stack.callback((scope.path / "server" / "cgroup.kill").write_text, "1")
        wait_for(lambda: listens(port), server.name)
        others.start(*server.client(port, run["weights"], run["pause"]), **quiet)
        if run["neighbour"]:
            others.start("/usr/bin/python3", "-c", NEIGHBOUR)
        enough = cpu_seconds(scope) + server.warm_up
        wait_for(lambda: cpu_seconds(scope) >= enough, "the warm-up", timeout=600)
        start = math.ceil(time.time())
        time.sleep(start - time.time())
        enough = cpu_seconds(scope) + run["samples"] / FREQUENCY
        while time.time() < start + SHORTEST or cpu_seconds(scope) < enough:
            assert process.poll() is None, f"{server.name} exited"
            time.sleep(1 - time.time() % 1)
        return start, int(time.time())


def draw(chance, rounds, full):
    return {
        "rounds": rounds,
        "weights": [round(chance.uniform(0.8, 1.2), 2) for _ in range(3)],
        "pause": chance.choice((0, 1, 2)),
        "neighbour": chance.random() < 0.25,
        "samples": FULL if full else chance.randint(FULL // 4, FULL),
    }


def save(daemon, path, run):
    requests = []
    with zipfile.ZipFile(path.with_suffix(".part"), "w") as archive:
        for second in range(run["from"], run["to"]):
            window = {"from_": second, "to": second + 1}
            requests.append(daemon.get("top", kind="requests", **window).json()["total"])
            for part, (kind, match) in PARTS.items():
                reply = daemon.get("profile", kind=kind, match=match, format="pprof", **window)
                archive.writestr(f"{second - run['from']}.{part}.pb.gz", reply.body)
        archive.writestr("run.json", json.dumps(run | {"requests": requests}))
    path.with_suffix(".part").rename(path)


def calibrate(server, daemon, scope, folder):
    """The rounds that give `price` its share of the time."""
    rounds = server.rounds
    for _ in range(2):
        run = draw(random.Random(0), rounds, full=False) | {"weights": [1, 1, 1], "pause": 1}
        start, end = serve(server, scope, folder, run | {"samples": FULL // 4})
        daemon.settle()
        stacks = daemon.folded(from_=start, to=end)
        priced = sum(weight for stack, weight in stacks.items() if "price" in map(bare, stack))
        rounds = round(rounds * SHARE / (1 - SHARE) * (sum(stacks.values()) - priced) / priced)
    return rounds


def bare(name):
    """`price` of "main.price", "Store.price_[j]" and "price (store.py)"."""
    return name.split(" ")[0].split("_[")[0].rpartition(".")[2]


def record(server, corpus, pairs):
    """Adds the runs that the corpus lacks."""
    home = corpus / server.name
    home.mkdir(parents=True, exist_ok=True)
    roles = list(plan(pairs))
    missing = [n for n in range(len(roles)) if not (home / f"{n:03}.zip").exists()]
    if not missing:
        return
    if not (FAST_BUILD / "smolderd").exists():
        build_daemon()
    with Scope() as scope, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flags = ("--cgroup", scope.path, "--bucket", "1s", "--frequency", FREQUENCY)
        with Daemon(folder / "daemon", *flags, program=FAST_BUILD / "smolderd") as daemon:
            if not (home / "rounds").exists():
                (home / "rounds").write_text(str(calibrate(server, daemon, scope, folder)))
            usual = int((home / "rounds").read_text())
            for number in missing:
                rounds = round(usual * (1 + RISE)) if roles[number] == "planted" else usual
                full = "planted" in roles[number : number + 2]
                run = draw(random.Random(f"{server.name} {number}"), rounds, full)
                run["from"], run["to"] = serve(server, scope, folder, run)
                daemon.settle()
                save(daemon, home / f"{number:03}.zip", run | {"role": roles[number]})
