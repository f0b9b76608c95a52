"""As mix.lua, for redis-server: redis_mix.py PORT WEIGHT WEIGHT WEIGHT PAUSE.

A request is 120 pipelined commands. One key is hot, so its cost depends on the seed of the hash."""

import itertools
import random
import socket
import sys
import time

END = b"end\r\n"
port, *weights, pause = map(float, sys.argv[1:])
below = random.randrange
KINDS = (
    lambda: f"SET k{below(9999)} {below(10**9)}\r\nGET k{below(9999) * below(2)}\r\n",
    lambda: f"ZADD z{below(5)} {below(10**6)} m{below(999)}\r\nZRANGE z{below(5)} 100 104\r\n",
    lambda: f"HSET h{below(50)} f{below(90)} {below(999)}\r\nHGET h{below(50)} f{below(90)}\r\n",
)
requests = [
    "".join(kind() for kind in random.choices(KINDS, weights, k=60)).encode() + b"ECHO end\r\n"
    for _ in range(100)
]
with socket.create_connection(("127.0.0.1", int(port))) as connection:
    for request in itertools.cycle(requests):
        connection.sendall(request)
        tail = b""
        while not tail.endswith(END):
            tail = tail[-len(END) :] + connection.recv(1 << 16)
        if pause:
            time.sleep(pause / 1000)
