"""Workers that queue behind a cache's refresh. It prints each refresh's start and length.

Usage: cache_convoy.py SECONDS
"""

import queue
import sys
import threading
import time

lock, jobs = threading.Lock(), queue.Queue()


def look_up():
    with lock:
        pass


def work():
    while jobs.get():
        look_up()


def refresh_cache():
    with lock:
        began = time.time()
        time.sleep(0.3)
        print(began, time.time() - began, flush=True)


def refresh():
    while True:
        time.sleep(1)
        refresh_cache()


for target in (refresh, work, work, work, work):
    threading.Thread(target=target, daemon=True).start()
end = time.monotonic() + float(sys.argv[1])
while time.monotonic() < end:
    jobs.put(True)
    time.sleep(0.01)
