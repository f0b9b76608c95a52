"""Spends known times on its marked lines. Runs on 3.9 and later.

After a line of input, it prints the CPU seconds of each phase, and the lines that Python itself
gives for each thread that waits.
"""

import json
import sys
import threading
import time
import traceback

NEVER = threading.Event()


def await_start():
    sys.stdin.readline()


def light(rounds):
    return sum(range(rounds))  # @light


def phases(rounds):
    times = [time.thread_time()]
    sum(range(3 * rounds))  # @heavy
    times.append(time.thread_time())
    light(rounds)  # @first_call
    times.append(time.thread_time())
    light(2 * rounds)  # @second_call
    times.append(time.thread_time())
    for _ in range(rounds // 2):  # @loop
        rounds ^= 0  # @body
    times.append(time.thread_time())
    return [b - a for a, b in zip(times, times[1:])]  # noqa: B905, RUF007


def logged(function):
    def wrapper():
        return function()

    return wrapper


def backwards():
    """The call comes after its arguments, and on an earlier line."""
    return max(
        0,
        1,
        key=lambda _: NEVER.wait(),
    )


@logged
def in_generator():
    def lines():
        yield 1
        yield NEVER.wait()

    for _ in lines():
        pass


def in_handler():
    try:
        raise KeyError
    except KeyError:
        with threading.Lock():
            NEVER.wait()


def made(body):
    """Each has the same name, file and first line."""
    names = {"NEVER": NEVER}
    exec(compile(f"def made():\n{body}    NEVER.wait()\n", "made.py", "exec"), names)
    return names["made"]


def start_waiters():
    long_ones = made("    x = 1\n" * 3000), made("\n" * 70000)
    waiters = backwards, in_generator, in_handler, made(""), made("\n"), *long_ones
    threads = [threading.Thread(target=waiter, daemon=True) for waiter in waiters]
    for thread in threads:
        thread.start()
    return threads


def work(spent):
    while sum(spent) < 1.5:
        spent[:] = map(sum, zip(spent, phases(200_000)))  # noqa: B905 @phases


def main():
    await_start()
    threads, spent = start_waiters(), [0] * 4
    worker = threading.Thread(target=work, args=(spent,))
    worker.start()
    worker.join()
    frames = sys._current_frames()
    waits = [[x.lineno for x in traceback.extract_stack(frames[t.ident])] for t in threads]
    print(json.dumps({"spent": spent, "waits": waits}), flush=True)
    sys.stdin.read()


main()
