"""What a comparison finds and how often it cries wolf, in simulations."""

import json
import subprocess

from harness.programs import BUILD, ROOT

DRIVER = BUILD / "bench" / "detection_bench"
BUCKETS = 60
RISES = (0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10)


def simulate(runs, samples=2000, quick=0.08, slow=0.08, share=0.04, rise=0):
    arguments = map(str, (runs, samples, quick, slow, share, rise))
    return json.loads(subprocess.check_output([DRIVER, *arguments]))


def drift_table(runs):
    lines = [
        "| Drift of load and mix | False alarms | z-test's | +30% in a 4% function named first "
        "| z-test's | Interval holds the truth |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for name, quick, slow in (
        ("8%, quick", 0.08, 0),
        ("8%, slow", 0, 0.08),
        ("8%, both", 0.08, 0.08),
        ("20%, both", 0.2, 0.2),
    ):
        same = simulate(runs, quick=quick, slow=slow)
        planted = simulate(runs, quick=quick, slow=slow, rise=0.3)
        counts = (same["alarms"], same["z_alarms"], planted["named"], planted["z_named"])
        shares = [*(count / runs for count in counts), planted["covered"] / planted["named"]]
        lines.append(f"| {name} | " + " | ".join(f"{share:.1%}" for share in shares) + " |")
    return "\n".join(lines)


def smallest_rise(runs, samples, share):
    for rise in RISES:
        if simulate(runs, samples / BUCKETS, share=share, rise=rise)["named"] >= 0.9 * runs:
            return f"+{rise:.0%}"
    return "none"


def reach_table(runs):
    shares = (0.01, 0.04, 0.2)
    lines = [
        "| Samples in the base | " + " | ".join(f"A {s:.0%} function" for s in shares) + " |",
        "|--:|--:|--:|--:|",
    ]
    for samples in (1000, 3000, 10_000, 30_000, 120_000, 1_000_000):
        cells = [smallest_rise(runs, samples, share) for share in shares]
        lines.append(f"| {samples:,} | " + " | ".join(cells) + " |")
    return "\n".join(lines)


def run(quick: bool) -> str:
    subprocess.run(["make", "-s", "-C", ROOT, DRIVER.relative_to(ROOT)], check=True)
    runs, reach_runs = (40, 10) if quick else (400, 40)
    return (
        f"{drift_table(runs)}\n\n{runs} seeded pairs a cell: 200 functions under 10 handlers, ten "
        "minutes a side, 2,000 samples a bucket against 4,000. Slow drift has a memory of five "
        "minutes. The z-test compares shares of the totals, corrected for 200 functions.\n\n"
        f"{reach_table(reach_runs)}\n\nThe smallest rise that is named first in 90% of "
        f"{reach_runs} such pairs, with both drifts at 8%."
    )
