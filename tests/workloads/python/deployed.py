"""A server that asks Redis for each request. Tests deploy copies of it with other numbers.

Usage: deployed.py PORT REDIS_PORT
"""

import socket
import sys

RENDER_ROUNDS = 4000
QUERIES = 1


def load_items(redis):
    for _ in range(QUERIES):
        redis.sendall(b"PING\r\n")
        redis.recv(64)


def render():
    title = sum(i * i for i in range(300))
    for i in range(RENDER_ROUNDS):
        title = (title * 31 + i) % 1000003 + (title ^ i) % 7 + (i << 3) % 11  # @loop
    return title


def churn(rounds):
    total = 0
    for i in range(rounds):
        total = (total * 31 + i) % 1000003
    return total


def check_rights():
    total = 1
    for i in range(12000):
        total = (total * 17 + i) % 65521
    return total


def write_log():
    total = 2
    for i in range(12000):
        total = (total + 3 * i) % 32749
    return total


def serve(client, redis):
    while client.recv(64):
        check_rights()
        churn(12000)
        write_log()
        load_items(redis)
        client.sendall(b"%d" % render())


def main(port, redis_port):
    with socket.create_server(("127.0.0.1", port)) as listener:
        serve(listener.accept()[0], socket.create_connection(("127.0.0.1", redis_port)))


main(*map(int, sys.argv[1:]))
