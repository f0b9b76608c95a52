"""How soon the web page draws a large window and a zoom, beside speedscope in the same browser."""

import subprocess

from harness.programs import ROOT


def run(quick: bool) -> str:
    subprocess.run(["make", "--silent", "node_modules/.package-lock.json"], cwd=ROOT, check=True)
    command = ["node", ROOT / "tests/bench/web_bench.js", "1" if quick else "5"]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
