"""Waits for its input to end, and then reads from an address that is not mapped."""

import ctypes
import sys
import time


def read_header():
    return ctypes.string_at(24)


print("ready", flush=True)
sys.stdin.read()
time.sleep(0.2)  # its last seconds then have more than a wait that may count as idle
read_header()
