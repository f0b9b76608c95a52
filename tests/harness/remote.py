"""The checks of calls to peers that run alike on the host and in the guests."""

from harness import folded


def remote_time(daemon, match, **params):
    return daemon.folded(kind="remote", match=match, value="ns", **params)


def total(daemon, kind, match, **params):
    return daemon.get("series", kind=kind, match=match, **params).json()


def check_calls(daemon, run_calls):
    """`run_calls` takes the arguments of tests/workloads/calls.c, and gives its output."""
    outputs = [run_calls(way, 4, 300).split() for way in ("tcp", "unix", "short")]
    daemon.settle()
    for peer, nanoseconds in outputs:
        match = f'{{peer="{peer}"}}'
        stacks = remote_time(daemon, match)
        # The client's clock also runs while it has the CPU or waits for it, as in an emulator.
        least, most = 0.95 * 4 * 300e6, 1.05 * int(nanoseconds)
        assert least < folded.total(stacks) < most, (peer, folded.total(stacks), most)
        assert folded.under(stacks, "reserve_stock") > 0.95 * folded.total(stacks)
        (listed,) = daemon.get("waiting", match=match).json()["peers"]
        assert listed["events"] == 4 and listed["peer_service"]
        blocked = total(daemon, "offcpu", f'{{peer="{peer}",wait="network"}}')
        assert least < blocked["total"] < most, (peer, blocked["total"], most)
    assert total(daemon, "requests", '{comm="answerer"}')["total"] == 3 * 4
