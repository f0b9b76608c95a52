"""Kinds of traffic that are not a plain call and its reply, each in a process and with a peer of
its own. Usage: traffic.py STOCK_TLS_ADDRESS. It prints, for each, its peer and what its own
clock says."""

import http.client
import json
import multiprocessing
import select
import socket
import ssl
import sys
import threading
import time

REQUEST = b"?" * 100


def peer(serve, host="127.0.0.1", backlog=8):
    """Listens, and has `serve` handle each connection. Returns the address."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, 0), family=family, backlog=backlog)

    def accept():
        while True:
            threading.Thread(target=serve, args=listener.accept()[:1], daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return listener.getsockname()[:2]


def echo(delay):
    def serve(connection):
        while request := connection.recv(4096):
            time.sleep(delay(request))
            connection.sendall(request)

    return serve


def swallow(connection):
    while connection.recv(4096):
        pass


def call(connection, request=REQUEST):
    began = time.monotonic()
    connection.sendall(request)
    connection.recv(4096)
    return time.monotonic() - began


def watched(address):
    """A connection that an epoll watches, as an event loop's are."""
    connection, loop = socket.create_connection(address), select.epoll()
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    loop.register(connection, select.EPOLLIN)
    return connection, loop


def busy_loop():
    """The reply comes after 0.1 s, and is read after 0.6 s."""
    answered = []

    def serve(connection):
        while connection.recv(4096):
            time.sleep(0.1)
            answered.append(time.monotonic())
            connection.sendall(b"!")

    connection, _loop = watched(address := peer(serve))
    asked = []
    for _ in range(8):
        asked.append(time.monotonic())
        connection.sendall(REQUEST)
        time.sleep(0.6)
        connection.recv(1)
    return address, sum(answered) - sum(asked), 8


def one_way():
    connection, _loop = watched(address := peer(swallow))
    for _ in range(20):
        connection.sendall(REQUEST)
        time.sleep(0.2)
    time.sleep(3)
    connection.close()
    return address, 0, 0


def acknowledged():
    """Each reply is acknowledged, as in HTTP/2, and then the connection is idle."""

    def serve(connection):
        while request := connection.recv(4096):
            if request.endswith(REQUEST):
                time.sleep(0.3)
                connection.sendall(REQUEST)

    connection, _loop = watched(address := peer(serve))
    seconds = 0
    for _ in range(5):
        seconds += call(connection)
        connection.sendall(b"ack")
        time.sleep(1.5)
    return address, seconds, 5


def heartbeat():
    """The peer pings now and then, and the client answers at once."""

    def serve(connection):
        connection.recv(5)
        connection.sendall(b"ping")
        connection.recv(4)
        time.sleep(9.5)
        connection.sendall(b"ping")
        swallow(connection)

    connection, loop = watched(address := peer(serve))
    connection.sendall(b"hello")
    connection.recv(4)
    connection.sendall(b"pong")
    loop.poll()
    return address, 0, 0


def timed_out():
    address, seconds = peer(swallow), 0
    for _ in range(4):
        connection, loop = watched(address)
        began = time.monotonic()
        connection.sendall(REQUEST)
        loop.poll(0.7)
        connection.close()
        seconds += time.monotonic() - began
    return address, seconds, 4


def slow_to_connect():
    """Once a listener's queue is full, the kernel drops SYNs."""
    listener = socket.create_server(("127.0.0.1", 0), backlog=0)
    address = listener.getsockname()
    with socket.create_connection(address), socket.socket() as late:
        late.settimeout(2.5)
        began = time.monotonic()
        late.connect_ex(address)
    return address, time.monotonic() - began, 1


def look_up(connection):
    return call(connection, b"fast" + REQUEST)


def report(connection):
    return call(connection, b"slow" + REQUEST)


def rare_slow_query():
    """Far more calls than may have a stack."""
    address = peer(echo(lambda request: 0.4 * request.startswith(b"slow")), "::1", backlog=0)
    connection, seconds = socket.create_connection(address), 0
    for _ in range(10):
        seconds += report(connection)
        for _ in range(500):
            seconds += look_up(connection)
    return address, seconds, 5010


def pipelined():
    def serve(connection):
        while connection.recv(len(REQUEST)):
            threading.Timer(0.3, connection.sendall, [REQUEST]).start()

    connection, _loop = watched(address := peer(serve))
    for _ in range(60):
        connection.sendall(REQUEST)
        time.sleep(0.04)
    connection.recv(60 * len(REQUEST), socket.MSG_WAITALL)
    return address, 60 * 0.3, 60


def blocked_clock():
    """It stands still while this thread runs or waits for a CPU, as in a handshake's arithmetic."""
    with open("/proc/thread-self/schedstat") as times:
        ran, queued, _ = map(int, times.read().split())
    return time.monotonic() - (ran + queued) / 1e9


def short_tls():
    host, port = sys.argv[1].split(":")
    context, seconds = ssl._create_unverified_context(), 0
    for _ in range(8):
        connection = http.client.HTTPSConnection(host, port, context=context)
        began = blocked_clock()
        connection.request("GET", "/600")
        connection.getresponse().read()
        seconds += blocked_clock() - began
        connection.close()
    return (host, port), seconds, 8


def run(scene):
    (host, port), seconds, calls = scene()
    name = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    return scene.__name__, {"peer": name, "seconds": seconds, "calls": calls}


def main():
    scenes = busy_loop, one_way, acknowledged, heartbeat, timed_out, slow_to_connect
    scenes += rare_slow_query, pipelined, short_tls
    with multiprocessing.get_context("fork").Pool(len(scenes)) as pool:
        print(json.dumps(dict(pool.map(run, scenes, chunksize=1))))


main()
