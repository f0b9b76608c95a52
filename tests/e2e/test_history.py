"""A month of history through a real daemon: rollups, thinning, the size cap and kills."""

import contextlib
import http.client
import random
import signal
import threading
import time
from collections import Counter

from harness import folded
from harness.programs import wait_for

HOUR = 3600
DAY = 24 * HOUR


def send(daemon, stacks, when, service="shop"):
    text = "".join(f"{';'.join(stack)} {count}\n" for stack, count in stacks.items())
    daemon.post("import", text, time=when, labels=f'{{service="{service}"}}')


def samples(daemon, **params):
    return daemon.folded(**{"from_": "now-30d", "value": "samples"} | params)


def settle(daemon):
    wait_for(lambda: daemon.get("status").json()["rollups_pending"] == 0, "the rollups")


def random_stacks(dice, count, weight=1):
    def stack():
        return ("main", f"part{dice.randrange(8)}", *(f"f{dice.randrange(99)}" for _ in range(9)))

    return Counter({stack(): weight * dice.randint(1, 5) for _ in range(count)})


def test_imports_of_any_age_keep_their_own_time_through_rollups(server):
    dice = random.Random(1)
    now = int(time.time())
    imports = {now - dice.randrange(60, 29 * DAY): random_stacks(dice, 5) for _ in range(30)}
    for when, stacks in imports.items():
        send(server, stacks, when)
        assert samples(server, from_=when, to=when + 1) == stacks
    settle(server)
    for when, stacks in imports.items():
        assert samples(server, from_=when, to=when + 1) == stacks
    assert samples(server) == sum(imports.values(), Counter())


def test_a_wide_query_is_thinned_and_a_narrow_one_is_not(server):
    dice = random.Random(2)
    day = int(time.time()) // DAY * DAY - 10 * DAY
    large, small = Counter(), Counter()
    for number in range(50):
        stacks = random_stacks(dice, 3000, weight=1000)
        send(server, stacks, day + number * 600, "large")
        large += stacks
    for number in range(2):
        stacks = random_stacks(dice, 1000)
        send(server, stacks, day + number * 600, "small")
        small += stacks
    settle(server)

    whole = samples(server)
    assert server.get("top", from_="now-30d").json()["coverage"]["thinned"]
    assert len(whole) < len(large) / 4
    assert folded.total(whole) == folded.total(large) + folded.total(small)
    for part in (f"part{number}" for number in range(8)):
        assert abs(folded.under(whole, part) / folded.under(large + small, part) - 1) < 0.005
    assert samples(server, match='{service="small"}', from_=day, to=day + DAY) == small
    assert samples(server, match='{service="small"}') == small


def test_the_size_cap_holds_and_the_newest_stays(start_daemon):
    daemon = start_daemon("--no-collect", "--max-size", "2M")
    dice = random.Random(3)
    now = int(time.time())
    for hours in range(80, 0, -1):
        stacks = random_stacks(dice, 1500)
        send(daemon, stacks, now - hours * 6 * HOUR)
        files = daemon.db.parent.glob(f"{daemon.db.name}*")
        assert sum(file.stat().st_size for file in files) <= 2 << 20
    settle(daemon)
    assert daemon.get("status").json()["store"]["oldest"] > now - 79 * 6 * HOUR
    assert samples(daemon, from_="now-7h") == stacks


def test_no_acknowledged_import_is_lost_or_doubled_by_a_kill(server):
    dice = random.Random(4)
    now = int(time.time())
    acknowledged, number = set(), 0
    for _ in range(6):
        killer = threading.Timer(dice.uniform(0.02, 0.2), server.stop, [signal.SIGKILL])
        killer.start()
        with contextlib.suppress(OSError, http.client.HTTPException):
            while True:
                number += 1
                send(server, {(f"import{number}",): 7}, now - dice.randrange(60, 3 * DAY))
                acknowledged.add((f"import{number}",))
        killer.join()
        server.start()
    settle(server)
    stored = samples(server)
    assert acknowledged <= set(stored)
    assert set(stored.values()) <= {7}
