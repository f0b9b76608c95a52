"""A Connect client on Google's protobuf library, which calls a daemon as Grafana does.

It uses querier.proto. If PYROSCOPE_SOURCE names a checkout of grafana/pyroscope, it uses the
published schema that is in there instead."""

import functools
import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from google.protobuf import descriptor_pb2, json_format, message_factory

CPU = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
PREFIX = "/querier.v1.QuerierService/"
PUBLISHED = "querier/v1/querier.proto", "types/v1/types.proto", "google/v1/profile.proto"
# They annotate its documentation, from a package that a checkout lacks.
ANNOTATIONS = r'import "gnostic.*?;|option \(gnostic.*?;\n|\s*\[\s*\(gnostic.*?\](?=;)'


def copy_published(checkout, folder):
    for name in PUBLISHED:
        text = (checkout / "api" / name).read_text()
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(re.sub(ANNOTATIONS, "", text, flags=re.DOTALL))
    return folder, PUBLISHED


@functools.cache
def messages():
    with tempfile.TemporaryDirectory() as scratch:
        folder, names = Path(__file__).parent, ["querier.proto"]
        if checkout := os.environ.get("PYROSCOPE_SOURCE"):
            folder, names = copy_published(Path(checkout), Path(scratch))
        compiled = Path(scratch) / "schema"
        subprocess.run(["protoc", f"-o{compiled}", *names], cwd=folder, check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()).file
    found = message_factory.GetMessages(files)
    return {name.rpartition(".")[2]: message for name, message in found.items()}


def send(daemon, encoding, method, **fields):
    message = messages()[f"{method}Request"](**fields)
    body = json_format.MessageToJson(message) if encoding == "json" else message.SerializeToString()
    return daemon.request(PREFIX + method, body, {"Content-Type": f"application/{encoding}"})


def call(daemon, encoding, method, **fields):
    reply = send(daemon, encoding, method, **fields)
    assert reply.status == 200, reply.text
    assert reply.headers["Content-Type"] == f"application/{encoding}"
    response = messages()["Profile" if method == "SelectMergeProfile" else f"{method}Response"]
    if encoding == "json":
        return json_format.Parse(reply.body, response())
    return response.FromString(reply.body)


def sides_of(names, levels, count):
    """For each side, each bar's self time by its stack. A bar's parent is the one above that spans
    it, with the sides' widths added up, which is how Drilldown finds it."""
    sides = [Counter() for _ in range(count)]
    size = 3 * count + 1
    above = [(0, sum(levels[0][1:size:3]), ())]
    for level in levels[1:]:
        bars, end = [], 0
        for i in range(0, len(level), size):
            *bar, name = level[i : i + size]
            start, end = end + sum(bar[0::3]), end + sum(bar[0::3]) + sum(bar[1::3])
            (parent,) = (stack for left, right, stack in above if left <= start and end <= right)
            bars.append((start, end, (*parent, names[name])))
            for side, own in zip(sides, bar[2::3], strict=True):
                side[bars[-1][2]] += own
        above = bars
    return [+side for side in sides]


def stacks_of(graph):
    return sides_of(graph.names, [level.values for level in graph.levels], 1)[0]


def pprof_stacks(profile, column=0):
    """Each sample's value by its stack of (function, line), root first."""
    names = {each.id: profile.string_table[each.name] for each in profile.function}
    places = {each.id: each.line for each in profile.location}
    stacks = Counter()
    for sample in profile.sample:
        lines = [line for place in sample.location_id for line in places[place]]
        stack = tuple((names[line.function_id], line.line) for line in reversed(lines))
        stacks[stack] += sample.value[column]
    return stacks
