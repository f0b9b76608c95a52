"""Waits for its input to end, and then reads from an address that is not mapped."""

import ctypes
import sys


def read_header():
    return ctypes.string_at(24)


print("ready", flush=True)
sys.stdin.read()
read_header()
