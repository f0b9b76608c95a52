"""Whether runs of one redis-server stay silent, and a slowdown planted in it is named."""

import itertools
import os
import random
import socket
import subprocess
import tempfile
import time

from harness.daemon import Daemon
from harness.programs import wait_for, workload
from harness.scope import Scope

PLANTED = "malloc_usable_size"
CALLS = 3
END = b"end of batch"


def batches():
    """No key is hot: redis seeds its hash at each start, so one key's cost differs between runs."""
    below = random.Random(1).randrange

    def commands():
        return (
            f"SET k{below(9999)} {below(10**9)}\r\nGET k{below(9999)}\r\n"
            f"ZADD z{below(50)} {below(10**6)} m{below(9999)}\r\nZRANGE z{below(50)} 100 104\r\n"
            f"HSET h{below(50)} f{below(90)} {below(999)}\r\n"
        )

    return [
        "".join(commands() for _ in range(200)).encode() + b'ECHO "' + END + b'"\r\n'
        for _ in range(100)
    ]


def serve(connection, batch):
    connection.sendall(batch)
    tail = b""
    while not tail.endswith(END + b"\r\n"):
        received = connection.recv(1 << 20)
        assert received, "redis-server closed the connection"
        tail = tail[-len(END) - 2 :] + received


def run_redis(scope, folder, seconds, calls, rest):
    """Returns the window of a fresh server's run, once it is filled. After each batch the client
    pauses for `rest` times as long as that took."""
    library = workload("slow_allocator.c", "-shared", "-fPIC", f"-DCALLS={calls}")
    path = f"{folder}/redis.sock"
    flags = ("--port", 0, "--unixsocket", path, "--save", "", "--dir", folder)
    environment = os.environ | {"LD_PRELOAD": str(library)}
    server = scope.start("redis-server", *flags, stdout=subprocess.DEVNULL, env=environment)
    load = batches()
    with socket.socket(socket.AF_UNIX) as connection:
        wait_for(lambda: connection.connect_ex(path) == 0, "redis-server")
        for batch in load:
            serve(connection, batch)
        start = int(time.time()) + 1
        for batch in itertools.cycle(load):
            began = time.time()
            if began >= start + seconds:
                break
            serve(connection, batch)
            time.sleep(rest * (time.time() - began))
    server.terminate()
    server.wait()
    return start, start + seconds


def compare(daemon, base, target):
    window = {"base_from": base[0], "base_to": base[1], "from_": target[0], "to": target[1]}
    return daemon.get("diff", **window).json()


def row(name, replies, expected):
    decided = [reply for reply in replies if reply["verdict"] != "inconclusive"]
    found = [[finding["function"] for finding in reply["findings"]] for reply in decided]
    first = sum(names[:1] == expected for names in found) if expected else "-"
    others = sum(bool(set(names) - set(expected)) for names in found)
    samples = sorted(reply[side]["samples"] for reply in replies for side in ("base", "target"))
    return (
        f"| {name} | {len(replies)} | {len(decided)} | {first} | {others} "
        f"| {samples[0]:,} to {samples[-1]:,} |"
    )


def live_table(plain_runs, planted_runs, seconds):
    with Scope() as scope, tempfile.TemporaryDirectory() as folder:
        flags = ("--cgroup", scope.path, "--bucket", "1s", "--frequency", 997, "--no-offcpu")
        with Daemon(folder, *flags) as daemon:
            plain, planted = (
                [run_redis(scope, folder, seconds, calls, rest=i % 2) for i in range(runs)]
                for calls, runs in ((1, plain_runs), (CALLS, planted_runs))
            )
            daemon.settle()
            busy, resting = plain[::2], plain[1::2]
            alike = *itertools.combinations(busy, 2), *itertools.combinations(resting, 2)
            same = [compare(daemon, *pair) for pair in alike]
            doubled = [compare(daemon, *pair) for pair in itertools.product(resting, busy)]
            slower = [compare(daemon, *pair) for pair in itertools.product(plain, planted)]
    return "\n".join(
        [
            "| Runs of redis-server | Pairs | Conclusive | Slowdown named first "
            "| With any other finding | Samples a side |",
            "|---|--:|--:|--:|--:|--:|",
            row("The same build and traffic", same, []),
            row("The same build, twice the traffic", doubled, []),
            row(f"`{PLANTED}` does its work {CALLS} times", slower, [PLANTED]),
            "",
            f"{plain_runs} plain and {planted_runs} slowed runs of {seconds} s, each a restart, "
            "at 997 Hz in buckets of 1 s. One client pipelines five commands; in every second run "
            "it pauses for half of the time. Pairs share runs, so they are not independent.",
        ]
    )


def run(quick: bool) -> str:
    return live_table(3, 1, 4) if quick else live_table(10, 2, 10)
