"""Pushes as Pyroscope's SDKs send them, encoded here from the published schemas."""

import gzip
import random
import uuid

from harness.programs import wait_for

PUSH = "/push.v1.PusherService/Push"
HEAP_TYPES = "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes"


def varint(number):
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes([*out, number])


def message(*fields):
    """Protobuf, from pairs of a field's number and an integer, a text or bytes."""
    out = []
    for number, value in fields:
        if isinstance(value, int):
            out += varint(number << 3), varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            out += varint(number << 3 | 2), varint(len(data)), data
    return b"".join(out)


def pprof(types, samples, *, start=0, duration=0, period=0, file="shop/main.go", program=""):
    """`types` is "cpu/nanoseconds ...". A sample is "root;leaf", its values, and perhaps labels."""
    strings, functions, fields = {"": 0}, {}, []

    def text(value):
        return strings.setdefault(value, len(strings))

    for pair in types.split():
        name, unit = pair.split("/")
        fields.append((1, message((1, text(name)), (2, text(unit)))))
    for stack, values, *rest in samples:
        ids = [functions.setdefault(name, len(functions) + 1) for name in stack.split(";")]
        labels = [(3, message((1, text(k)), (2, text(v)))) for k, v in dict(*rest).items()]
        packed = [b"".join(map(varint, numbers)) for numbers in (reversed(ids), values)]
        fields.append((2, message((1, packed[0]), (2, packed[1]), *labels)))
    for name, number in functions.items():
        line = message((1, number), (2, 10 + len(name)))
        fields.append((4, message((1, number), (2, 1), (4, line))))
        fields.append((5, message((1, number), (2, text(name)), (4, text(file)))))
    fields.append((3, message((1, 1), (5, text(program)))))
    if period:
        fields += (11, message((1, text("cpu")), (2, text("nanoseconds")))), (12, period)
    fields += (9, int(start * 1e9)), (10, int(duration * 1e9))
    return gzip.compress(message(*fields, *((6, value) for value in strings)), 1)


def ordinary_heap(seed):
    """As a mid-sized Go service has: 300 stacks, about 15 deep, over 400 functions."""
    chance = random.Random(seed)
    names = [f"example.com/shop{seed}/pkg{i % 30}.(*Handler).step{i}" for i in range(400)]
    stacks = [["runtime.main", *chance.sample(names, 8)]]
    while len(stacks) < 300:
        other = chance.choice(stacks)
        trunk = other[: chance.randrange(max(len(other) - 6, 1), len(other))]
        stacks.append(trunk + chance.sample(names, chance.randrange(2, 8)))
    samples = []
    for stack in stacks:
        count, size = chance.randrange(1, 9999), chance.randrange(16, 4096)
        live = chance.choice([0, 0, count // 8])
        samples.append((";".join(stack), [count, count * size, live, live * size]))
    return pprof(HEAP_TYPES, samples)


class Pods:
    """250 pods of 25 services. If each pushes every 15 s, that is a thousand pushes a minute."""

    COUNT, INTERVAL = 250, 15

    def __init__(self):
        self.heaps = [ordinary_heap(seed) for seed in range(25)]

    def push(self, daemon, number, until):
        pod = number % self.COUNT
        name = f"pusher-{pod % 25}{{pod=pod-{pod},env=prod}}"
        times = {"from_": int((until - self.INTERVAL) * 1e9), "until": int(until * 1e9)}
        parts = form(profile=self.heaps[pod % 25])
        return daemon.request("/ingest", name=name, spyName="gospy", **times, **parts)


def form(**parts):
    """A body and its headers, as Go's mime/multipart writes them."""
    boundary = uuid.uuid4().hex
    body = b""
    for name, content in parts.items():
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"; filename="{name}"'
        body += f"{head}\r\nContent-Type: application/octet-stream\r\n\r\n".encode()
        body += (content.encode() if isinstance(content, str) else content) + b"\r\n"
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
    return {"body": body + f"--{boundary}--\r\n".encode(), "headers": headers}


def push_request(*series):
    """A PushRequest in protobuf, from pairs of labels and a pprof file."""
    fields = []
    for labels, profile in series:
        pairs = [(1, message((1, name), (2, value))) for name, value in labels.items()]
        fields.append((1, message(*pairs, (2, message((1, profile), (2, str(uuid.uuid4())))))))
    return {"body": message(*fields), "headers": {"Content-Type": "application/proto"}}


def wait_until_stored(daemon):
    wait_for(lambda: not daemon.get("status").json()["pushes"]["waiting_bytes"], "the pushes")


def totals(daemon, service, **params):
    """Each kind's total for a service, but for `wall`, which is the sum of others."""
    match = f'{{service="{service}"}}'
    kinds = daemon.get("kinds", match=match, **params).json()["kinds"]
    return {kind["name"]: kind["total"] for kind in kinds if kind["name"] != "wall"}
