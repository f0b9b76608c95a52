"""A service whose asyncio tasks wait in known places, and time themselves. tests/harness/parked.py
says what it must do. With an argument, it first parks that many more tasks."""

import asyncio
import contextlib
import sys
import time

totals = dict.fromkeys(("network", "slept", "locked", "awaited"), 0)
kept = []


@contextlib.contextmanager
def timed(total):
    began = time.monotonic_ns()
    yield
    totals[total] += time.monotonic_ns() - began


async def replies(reader):
    while True:
        yield await reader.readline()


async def call_dependency(lines, writer):
    with timed("network"):
        writer.write(b"stock?\n")
        await asyncio.wait_for(next_reply(lines), 60)  # line of call_dependency


async def next_reply(lines):
    return await lines.__anext__()


async def take_nap():
    with timed("slept"):
        await asyncio.sleep(0.13)  # line of take_nap


async def take_lock(lock):
    with timed("locked"):
        await lock.acquire()  # line of take_lock


async def await_result():
    with timed("awaited"):
        result = asyncio.get_running_loop().create_future()
        asyncio.get_running_loop().call_later(0.17, result.set_result, 1)
        await result  # line of await_result


async def idle_worker(jobs):
    while True:
        await jobs.get()


async def idle_connection(reader, _):
    await reader.readline()


async def idle_listener(server):
    await server.serve_forever()


async def idle_watcher(done):
    await done.wait()


async def leaked(events):
    await events.get()


async def crowd(event):
    await event.wait()


async def dependency(reader, writer):
    while await reader.readline():
        await asyncio.sleep(0.15)
        writer.write(b"yes\n")


def start(coroutine):
    kept.append(asyncio.ensure_future(coroutine))


async def connect(server):
    return await asyncio.open_connection(*server.sockets[0].getsockname())


async def ask(end, reader, writer):
    lines = replies(reader)
    while time.monotonic() < end:
        await call_dependency(lines, writer)


async def nap(end, delay):
    await asyncio.sleep(delay)
    while time.monotonic() < end:
        await take_nap()
        await await_result()


async def contend(end, lock):
    while time.monotonic() < end:
        await take_lock(lock)
        await asyncio.sleep(0.05)
        lock.release()


async def leak():
    while True:
        start(leaked(asyncio.Queue()))
        await asyncio.sleep(0.25)


async def main():
    loop = asyncio.get_running_loop()
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else 0):
        start(crowd(asyncio.Event()))
    jobs, lock = asyncio.Queue(), asyncio.Lock()
    for _ in range(4):
        start(idle_worker(jobs))
    start(idle_watcher(asyncio.Event()))
    quiet = await asyncio.start_server(idle_connection, "127.0.0.1")
    start(idle_listener(quiet))
    kept.append(await connect(quiet))
    server = await asyncio.start_server(dependency, "127.0.0.1")
    connections = [await connect(server) for _ in range(4)]
    print("ready", flush=True)

    end = float(await loop.run_in_executor(None, sys.stdin.readline) or 0) + time.monotonic()
    start(leak())
    await asyncio.gather(
        *(ask(end, *connection) for connection in connections),
        *(nap(end, 0.05 * i) for i in range(6)),
        *(contend(end, lock) for _ in range(4)),
    )
    print(*totals.values(), flush=True)
    await loop.run_in_executor(None, sys.stdin.read)


asyncio.run(main())
