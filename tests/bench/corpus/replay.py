"""Puts a server's recorded runs in a store, one after another, and compares pairs of them."""

import json
import time
import zipfile

from bench.corpus.record import PARTS

PAUSE = 5


def load(daemon, home):
    """Returns the runs, with the windows that they were given. All but the planted ones are
    restarts of one release."""
    archives = [zipfile.ZipFile(path) for path in sorted(home.glob("*.zip"))]
    runs = [json.loads(archive.read("run.json")) for archive in archives]
    start = int(time.time()) - sum(len(run["requests"]) + PAUSE for run in runs)
    for number, (archive, run) in enumerate(zip(archives, runs, strict=True)):
        release = f"planted-{number}" if run["role"] == "planted" else "plain"
        labels = f'service="{home.name}",release="{release}",pid="{number + 1}"'
        for second, requests in enumerate(run["requests"]):
            when = {"time": start + second, "duration": "1s"}
            for part, (_, more) in PARTS.items():
                body = archive.read(f"{second}.{part}.pb.gz")
                reply = daemon.request("import", body, labels=f"{{{labels},{more}}}", **when)
                assert reply.status == 200 or "no stack" in reply.text, reply.text
            if requests:
                counted = {"kind": "requests", "unit": "count", "labels": f"{{{labels}}}"}
                daemon.post("import", f"[requests] {requests}\n", **counted, **when)
        run["from"], run["to"] = start, start + len(run["requests"])
        start = run["to"] + PAUSE
    return runs


def compare(daemon, service, base, target):
    windows = {"base_from": base["from"], "base_to": base["to"], "from_": target["from"]}
    return daemon.get("diff", service=service, to=target["to"], max_nodes=1, **windows).json()


def pairs_of(runs, role):
    """Each run of that role, after the run before it."""
    return [(runs[i - 1], run) for i, run in enumerate(runs) if run["role"] == role]
