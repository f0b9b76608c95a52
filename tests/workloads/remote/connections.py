"""Holds both ends of many connections. Usage: connections.py COUNT idle|waiting

Each makes one call, and with `waiting` then sends a request that is never answered. It prints a
line when all are there, and ends with its input."""

import resource
import select
import socket
import sys

count, waiting = int(sys.argv[1]), sys.argv[2] == "waiting"
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
listener, loop, ends = socket.create_server(("127.0.0.1", 0)), select.epoll(), []
for _ in range(count):
    client = socket.create_connection(listener.getsockname())
    server = listener.accept()[0]
    for sender, receiver in (client, server), (server, client):
        sender.send(b"?" * 100)
        receiver.recv(100)
    loop.register(client, select.EPOLLIN)
    if waiting:
        client.send(b"?" * 100)
    ends += client, server
print("ready", flush=True)
sys.stdin.read()
