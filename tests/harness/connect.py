"""A Connect client on Google's protobuf library, which calls a daemon as Grafana does."""

import functools
import runpy
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from google.protobuf import json_format

CPU = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
PREFIX = "/querier.v1.QuerierService/"


@functools.cache
def messages():
    with tempfile.TemporaryDirectory() as folder:
        command = ["protoc", f"--python_out={folder}", "querier.proto"]
        subprocess.run(command, cwd=Path(__file__).parent, check=True)
        return runpy.run_path(f"{folder}/querier_pb2.py")


def send(daemon, encoding, method, **fields):
    message = messages()[f"{method}Request"](**fields)
    body = json_format.MessageToJson(message) if encoding == "json" else message.SerializeToString()
    return daemon.request(PREFIX + method, body, {"Content-Type": f"application/{encoding}"})


def call(daemon, encoding, method, **fields):
    reply = send(daemon, encoding, method, **fields)
    assert reply.status == 200, reply.text
    assert reply.headers["Content-Type"] == f"application/{encoding}"
    response = messages()[f"{method}Response"]
    if encoding == "json":
        return json_format.Parse(reply.body, response())
    return response.FromString(reply.body)


def stacks_of(graph):
    """Each bar's self time by its stack. A bar's parent is the one above that spans it."""
    stacks = Counter()
    above = [(0, graph.total, ())]
    for level in graph.levels[1:]:
        bars, end = [], 0
        for i in range(0, len(level.values), 4):
            gap, width, own, name = level.values[i : i + 4]
            start, end = end + gap, end + gap + width
            (parent,) = (stack for left, right, stack in above if left <= start and end <= right)
            bars.append((start, end, (*parent, graph.names[name])))
            stacks[bars[-1][2]] += own
        above = bars
    return +stacks
