"""Computes, naps and has a stuck thread, with no import that an interpreter lacks at its start."""

import _thread
import time


class Cart:
    def total(self):
        for _ in range(100_000):
            pass


def nap():
    time.sleep(0.05)


def stuck():
    time.sleep(3600)


_thread.start_new_thread(stuck, ())
while True:
    Cart().total()
    nap()
