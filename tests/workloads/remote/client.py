"""An asyncio client of stock.py. Like its twins, it takes WAY ADDRESS CALLS, makes that many calls
from each of three tasks, and prints the seconds that they took between them."""

import asyncio
import ssl
import sys
import time


async def connect(way, address):
    if way == "unix":
        return await asyncio.open_unix_connection(address)
    context = ssl._create_unverified_context() if way == "tls" else None
    return await asyncio.open_connection(*address.split(":"), ssl=context)


async def reserve_stock(reader, writer):
    writer.write(b"GET /300 HTTP/1.1\r\nHost: stock\r\n\r\n")
    await reader.readuntil(b"." * 80)


async def checkout(way, address, calls):
    reader, writer = await connect(way, address)
    began = time.monotonic()
    for _ in range(int(calls)):
        await reserve_stock(reader, writer)
    return time.monotonic() - began


async def main():
    print(sum(await asyncio.gather(*(checkout(*sys.argv[1:]) for _ in range(3)))))


asyncio.run(main())
