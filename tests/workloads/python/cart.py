"""Scenes whose Python stacks are known from this source. Runs on 3.9 and later.

cart.py SCENE [ARGUMENT...]
"""

import asyncio
import contextlib
import ctypes
import mmap
import os
import queue
import sys
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

SPELL = 0.12  # seconds of CPU
NEVER = 3600


def spin(seconds=SPELL):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000):
            pass


def logged(function):
    def wrapper(*arguments):
        return function(*arguments)

    return wrapper


class Cart:
    class Line:
        def __init__(self):
            spin()

    def total(self):
        spin()

    @property
    def weight(self):
        spin()

    @staticmethod
    @logged
    def discount():
        spin()


class GiftCart(Cart):
    pass


def größe():
    合計()


def 合計():
    spin()


def by_key(_):
    spin()


def lines():
    yield spin()


async def fetch():
    await asyncio.sleep(0)
    spin()


async def handle():
    await fetch()


def catcher():
    try:
        yield
    except KeyError:
        spin()
        yield


def delegate():
    yield from catcher()


def recurse(depth):
    return recurse(depth - 1) if depth > 1 else spin()


def compress():
    data = os.urandom(200_000)
    end = time.thread_time() + SPELL
    while time.thread_time() < end:
        zlib.compress(data)


def routes():
    GiftCart().total()
    _ = Cart().weight
    Cart.discount()
    Cart.Line()
    größe()
    sorted([0], key=by_key)
    list(lines())
    asyncio.run(handle())
    generator = delegate()
    next(generator)
    generator.throw(KeyError())
    recurse(300)
    compress()


def too_deep():
    sys.setrecursionlimit(10_000)
    recurse(3000)


def start(target, *arguments):
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread


def in_sleep():
    time.sleep(NEVER)


def in_lock(lock):
    lock.acquire()


def in_semaphore():
    threading.Semaphore(0).acquire()


def in_queue():
    queue.Queue().get()


def in_pool_lock(lock):
    lock.acquire()


def in_pipe():
    os.read(os.pipe()[0], 1)


def in_join(thread):
    thread.join()


def waits():
    lock = threading.Lock()
    lock.acquire()
    start(in_lock, lock)
    start(in_semaphore)
    start(in_queue)
    start(in_pipe)
    pools = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
    pools[0].submit(in_pool_lock, lock)
    pools[1].submit(int)
    in_join(start(in_sleep))


def contend():
    for thread in [start(spin, 0.3) for _ in range(2)]:
        thread.join()


def define(name, body):
    """A new function, with a new code object and new strings."""
    scope = {"spin": spin, "time": time}
    exec(compile(f"def {name}(): {body}", "made.py", "exec"), scope)
    return scope.pop(name)


def crowd(count):
    for i in range(int(count)):
        start(define(f"sleeper_{i}", f"time.sleep({NEVER})"))
    print("ready", flush=True)
    sys.stdin.read()
    Cart().total()


def reuse(count):
    """Each function is freed before the next is made. Prints where its code was."""
    for i in range(int(count)):
        with contextlib.suppress(OSError), open("/proc/thread-self/comm", "w") as comm:
            comm.write(f"turn_{chr(ord('a') + i)}")
        function = define(f"made_{chr(ord('a') + i)}", "spin(0.03)")
        print(id(function.__code__))
        function()
        del function


def forks(count):
    for _ in range(int(count)):
        if not os.fork():
            define("worker", "spin(0.006)")()
            os._exit(0)
        os.wait()


def words_at(address):
    return (ctypes.c_uint64 * 32).from_address(address)


def bad_name():
    function = define("overlong", "spin()")
    name = function.__code__.co_name + "_"
    names = {key: name for key in ("co_name", "co_qualname") if hasattr(function.__code__, key)}
    function.__code__ = function.__code__.replace(**names)
    words_at(id(name) + object.__basicsize__)[0] = 1 << 40  # its length
    function()
    os._exit(0)


def endless_threads():
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
    address = ctypes.pythonapi.PyThreadState_Get()
    state = words_at(address)
    state[list(state).index(threading.get_ident())] = 1
    state[1] = address  # the next in the list
    spin()
    os._exit(0)


def through_generated_code():
    """Calls back through machine code that has neither unwind rules nor a frame pointer."""
    page = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    page.write(bytes.fromhex("55 31ed ffd7 31c0 5d c3"))  # push bp; bp = 0; call di; ax = 0; ...
    callback = ctypes.CFUNCTYPE(None)
    address = ctypes.addressof(ctypes.c_char.from_buffer(page))
    ctypes.CFUNCTYPE(None, callback)(address)(callback(Cart().total))


def in_library(path):
    astray = ctypes.CDLL(path).astray
    end = time.thread_time() + SPELL
    while time.thread_time() < end:
        astray(1_000_000)


globals()[sys.argv[1]](*sys.argv[2:])
