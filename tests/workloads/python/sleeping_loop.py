"""An event loop whose callbacks sleep and wait. It prints each block's start and length."""

import asyncio
import threading
import time


def legacy_lookup(wait):
    began = time.time()
    wait(0.2)
    print(began, time.time() - began, flush=True)


async def main():
    for wait in (time.sleep, time.sleep, threading.Event().wait):
        for _ in range(90):
            await asyncio.sleep(0.01)
        legacy_lookup(wait)
    await asyncio.sleep(0.1)


asyncio.run(main())
