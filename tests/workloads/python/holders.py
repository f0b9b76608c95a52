"""As holders.c does, for Python's Lock and for its GIL. It starts when it has read a line."""

import ctypes
import random
import sys
import threading
import time

HOLD, ROUNDS, WAITERS = 0.4, 5, 5
lock = threading.Lock()
waited = {"lock": [], "gil": []}


def hold_lock(meeting):
    with lock:
        meeting.wait()
        time.sleep(HOLD)


def wait_lock(meeting):
    meeting.wait()
    began = time.monotonic_ns()
    with lock:
        waited["lock"].append(time.monotonic_ns() - began)


def hold_gil(meeting):
    """A call through PyDLL keeps the GIL, as a long call of an extension's may."""
    meeting.wait()
    time.sleep(HOLD / 8)
    ctypes.PyDLL(None).usleep(int(HOLD * 1e6))
    time.sleep(HOLD / 8)


def unqueued_time():
    """A clock that stops while this thread waits for a CPU."""
    with open("/proc/thread-self/schedstat") as statistics:
        return time.monotonic_ns() - int(statistics.read().split()[1])


def wait_gil(meeting):
    nap = HOLD / 4 + random.uniform(0, sys.getswitchinterval())
    meeting.wait()
    began = unqueued_time()
    time.sleep(nap)
    waited["gil"].append(unqueued_time() - began - int(nap * 1e9))


def contend(step, meeting):
    for _ in range(ROUNDS):
        step(meeting)
        meeting.wait()


sys.stdin.readline()
for hold, wait in (hold_lock, wait_lock), (hold_gil, wait_gil):
    meeting = threading.Barrier(WAITERS + 1)
    steps = [hold] + [wait] * WAITERS
    threads = [threading.Thread(target=contend, args=(step, meeting)) for step in steps]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
for name, times in waited.items():
    print(name, sum(times))
