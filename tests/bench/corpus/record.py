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
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from harness.daemon import Daemon
from harness.programs import BUILD, ROOT, wait_for
from harness.scope import Scope
from harness.servers import free_port

# Ten times the daemon's limit, so that 30,000 samples take seconds. It needs a build of its own.
FREQUENCY = 9999
FAST_BUILD = BUILD / "fast"
FULL = 30_000
RISE = 0.3
SHARE = 0.1
SHORTEST = 6
NEIGHBOUR = """import time
into, source = memoryview(bytearray(1 << 25)), b"x" * (1 << 25)
while True:
    into[:] = source
    time.sleep(0.05)"""
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
# The files of each second: their kinds, and the labels that they stand for.
PARTS = {
    "cpu": ("cpu", ""),
    "lock": ("offcpu", 'wait="lock"'),
    "runqueue": ("offcpu", 'wait="runqueue"'),
}


def plan(pairs):
    """Each run's role, and whether it has the FULL samples. A plain pair is a base and a target.
    Every third target is also the base of a run in which `price` does more."""
    for pair in range(pairs):
        full = pair % 3 == 1
        yield from ((role, full) for role in ("base", "target", "planted")[: 3 if full else 2])


def build_daemon():
    limit = f"CPPFLAGS=-DHIGHEST_FREQUENCY={FREQUENCY}"
    program = (FAST_BUILD / "smolderd").relative_to(ROOT)
    subprocess.run(["make", "-sC", ROOT, f"BUILD={program.parent}", limit, program], check=True)


def answers(server, port):
    """Listening is not enough: gunicorn does that before its worker has started."""
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", port)):
            return False
        probe.sendall(server.greeting)
        return bool(probe.recv(1 << 16))


def cpu_seconds(cgroup):
    return int((cgroup / "cpu.stat").read_text().split()[1]) / 1e6


def warm_up(server, cgroup, port):
    with Scope() as traffic:
        traffic.start(*server.client(port, [1, 1, 1], 0), **QUIET)
        enough = cpu_seconds(cgroup) + server.warm_up
        wait_for(lambda: cpu_seconds(cgroup) >= enough, "the warm-up", timeout=600)


def serve(server, scope, folder, run):
    """Returns the window of one run, in whole seconds."""
    port, cgroup = free_port(), scope.path / server.name
    command = ["env", f"PORT={port}", f"ROUNDS={run['rounds']}", *server.command(folder, port)]
    with Scope() as others, ExitStack() as stack:
        process = scope.start(*command, below=server.name, **QUIET)
        stack.callback(process.wait)
        stack.callback((cgroup / "cgroup.kill").write_text, "1")
        wait_for(lambda: answers(server, port), server.name)
        warm_up(server, cgroup, port)
        others.start(*server.client(port, run["weights"], run["pause"]), **QUIET)
        if run["neighbour"]:
            others.start("/usr/bin/python3", "-Sc", NEIGHBOUR)
        start = math.ceil(time.time() + 0.2)
        time.sleep(start - time.time())
        enough = cpu_seconds(cgroup) + run["samples"] / FREQUENCY
        while time.time() < start + SHORTEST or cpu_seconds(cgroup) < enough:
            assert process.poll() is None, f"{server.name} exited"
            assert time.time() < start + 300, f"{server.name} gets no traffic"
            time.sleep(1 - time.time() % 1)
        return start, int(time.time())


def draw(chance, server, usual, full):
    """Its traffic would give the samples in about SHORTEST seconds, on an idle machine."""
    samples = FULL if full else chance.randint(FULL // 4, FULL // 2)
    busy = samples / FREQUENCY / SHORTEST * chance.uniform(0.8, 1.3)
    return {
        "rounds": usual["rounds"],
        "weights": [round(chance.uniform(0.8, 1.2), 2) for _ in range(3)],
        "pause": round(max(server.connections / busy - 2, 0) * usual["milliseconds"], 2),
        "neighbour": chance.random() < 0.25,
        "samples": samples,
    }


def save(daemon, service, path, run):
    requests = []
    with zipfile.ZipFile(path.with_suffix(".part"), "w") as archive:
        for second in range(run["from"], run["to"]):
            window = {"from_": second, "to": second + 1}
            counted = daemon.get("top", kind="requests", match=f'service="{service}"', **window)
            requests.append(counted.json()["total"])
            for part, (kind, more) in PARTS.items():
                match = f'{{service="{service}",{more}}}'
                reply = daemon.get("profile", kind=kind, match=match, format="pprof", **window)
                archive.writestr(f"{second - run['from']}.{part}.pb.gz", reply.body)
        archive.writestr("run.json", json.dumps(run | {"requests": requests}))
    path.with_suffix(".part").rename(path)


def calibrate(server, daemon, scope, folder):
    """The rounds that give `price` its share of the time, and the CPU time of a request."""
    usual = {"rounds": server.rounds, "milliseconds": 0.3}
    for _ in range(3):
        run = draw(random.Random(0), server, usual, full=False) | {"weights": [1, 1, 1]}
        start, end = serve(server, scope, folder, run)
        daemon.settle()
        chosen = {"match": f'service="{server.name}"', "from_": start, "to": end}
        stacks = daemon.folded(**chosen)
        priced = sum(weight for stack, weight in stacks.items() if "price" in map(bare, stack))
        share = priced / sum(stacks.values())
        cpu, requests = (
            daemon.get("top", kind=kind, **chosen).json()["total"] for kind in ("cpu", "requests")
        )
        usual = {
            "rounds": round(usual["rounds"] * SHARE / (1 - SHARE) * (1 - share) / share),
            "milliseconds": cpu / requests / 1e6,
        }
        if abs(share / SHARE - 1) < 0.3:
            break
    return usual


def bare(name):
    """`price` of "main.price", "Store.price_[j]" and "price (store.py)"."""
    return name.split(" ")[0].split("_[")[0].rpartition(".")[2]


def missing_runs(corpus, server, pairs):
    numbers = range(len(list(plan(pairs))))
    return [n for n in numbers if not (corpus / server.name / f"{n:03}.zip").exists()]


def record_run(server, daemon, scope, home, number):
    folder = home / "files"
    folder.mkdir(parents=True, exist_ok=True)
    if not (home / "usual.json").exists():
        (home / "usual.json").write_text(json.dumps(calibrate(server, daemon, scope, folder)))
    usual = json.loads((home / "usual.json").read_text())
    role, full = list(plan(number + 1))[number]
    run = draw(random.Random(f"{server.name} {number}"), server, usual, full) | {"role": role}
    if role == "planted":
        run["rounds"] = round(run["rounds"] * (1 + RISE))
    run["from"], run["to"] = serve(server, scope, folder, run)
    daemon.settle()
    save(daemon, server.name, home / f"{number:03}.zip", run)


def record(servers, corpus, pairs, at_once=5):
    """Adds the runs that the corpus lacks, by turns. `pairs` is by a server's name. Servers that
    run at once are each other's neighbours."""
    turns = deque((one, missing_runs(corpus, one, pairs[one.name])) for one in servers)
    if not any(missing for _, missing in turns):
        return

    def take_turns(daemon, scope):
        while turns:
            server, missing = turns.popleft()
            if missing:
                record_run(server, daemon, scope, corpus / server.name, missing[0])
                turns.append((server, missing[1:]))

    if not (FAST_BUILD / "smolderd").exists():
        build_daemon()
    with Scope() as scope, tempfile.TemporaryDirectory() as folder:
        flags = ("--cgroup", scope.path, "--bucket", "1s", "--frequency", FREQUENCY)
        rule = ("--service-rule", rf"$1:cgroup=.*/{scope.path.name}/(\w+)")
        with (
            Daemon(folder, *flags, *rule, program=FAST_BUILD / "smolderd") as daemon,
            ThreadPoolExecutor(at_once) as pool,
        ):
            for worker in [pool.submit(take_turns, daemon, scope) for _ in range(at_once)]:
                worker.result()
