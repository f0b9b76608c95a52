"""How often restarts of real servers get a finding, and whether a planted slowdown is named.

The runs are recorded once, into $SMOLDER_CORPUS or build/corpus. That takes half an hour."""

import os
import statistics
import tempfile
from pathlib import Path

from bench.corpus import record, replay
from bench.corpus.servers import HELD_OUT, PAIRS, TUNED_ON
from harness.daemon import Daemon
from harness.programs import BUILD

CORPUS = Path(os.environ.get("SMOLDER_CORPUS", BUILD / "corpus"))


def judge(server, corpus):
    """The replies for its plain pairs, and for its planted ones."""
    with tempfile.TemporaryDirectory() as folder, Daemon(folder, "--no-collect") as daemon:
        runs = replay.load(daemon, corpus / server.name)
        return [
            [replay.compare(daemon, server.name, *pair) for pair in replay.pairs_of(runs, role)]
            for role in ("target", "planted")
        ]


def is_price(finding):
    return record.bare(finding["function"]) == "price" and finding["direction"] == "regressed"


def row(name, plain, planted):
    alarms = sum(bool(reply["findings"]) for reply in plain)
    doubts = sum(reply["verdict"] == "inconclusive" for reply in plain)
    first = [found[0] for reply in planted if (found := reply["findings"]) and is_price(found[0])]
    held = sum(finding["low"] <= record.RISE <= finding["high"] for finding in first)
    reach = statistics.median(reply["detectable"] for reply in planted)
    return (
        f"| {name} | {alarms} of {len(plain)} | {doubts} | {len(first)} of {len(planted)} "
        f"| {held} of {len(first)} | {reach:.0%} |"
    )


def table(corpus):
    results = {server.name: judge(server, corpus) for server in TUNED_ON + HELD_OUT}
    lines = [
        "| Server | Plain pairs with a finding | Inconclusive | +30% named first "
        "| Its interval holds +30% | Smallest change that would show |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for servers, title in ((TUNED_ON, "Tuned on"), (HELD_OUT, "Held out")):
        lines += [row(f"{one.name} ({one.language})", *results[one.name]) for one in servers]
        together = ([r for one in servers for r in results[one.name][i]] for i in range(2))
        lines.append(row(f"**{title}**", *together))
    return "\n".join(lines)


def run(quick: bool) -> str:
    corpus = CORPUS / "quick" if quick else CORPUS
    record.record(TUNED_ON + HELD_OUT, corpus, dict.fromkeys(PAIRS, 2) if quick else PAIRS)
    return (
        f"{table(corpus)}\n\nEach run is a restart, with its own mix of three requests (each "
        "weight within 20%), its own pauses between them, and one time in four a neighbour that "
        "streams through memory. Plain pairs share no run, and have 7,500 to 30,000 samples a "
        "side. In a planted run, a function with a tenth of the time does 30% more work; it is "
        "compared with the plain run before it, at 30,000 samples a side. The runs before a pair "
        f"are its history. They were sampled at {record.FREQUENCY:,} Hz, by a build that allows "
        "that, so each lasts only seconds."
    )
