"""/metrics, as Prometheus's own tool sees it, and the example alerts."""

import re
import shutil
import subprocess

import pytest

from harness.programs import ROOT, wait_for
from harness.service import burner, import_release, promtool, scrape

ALERTS = ROOT / "docs" / "alerts.yml"


def assert_promtool_accepts(daemon):
    text = daemon.get("/metrics").body
    done = subprocess.run([promtool(), "check", "metrics"], input=text, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_time_by_service_and_what_the_alerts_need(start_daemon, scope, tmp_path):
    rule = ["--service-rule", "burner:comm=python.*"]
    daemon = start_daemon("--cgroup", scope.path, "--bucket=1s", "--frequency=499", *rule)
    import_release(daemon, "v1", 60, parse=2000)
    import_release(daemon, "v2", 40, parse=4000)
    used = float(scope.run(*burner(1)))
    odd = shutil.copy("/bin/sleep", bytes(tmp_path) + b'/a"b\\c\n\xff')
    scope.run(odd.decode(errors="surrogateescape"), 1)
    daemon.settle()

    regressions = 'release_regressions{service="shop",release="v2",base="v1"}'
    assert wait_for(lambda: scrape(daemon).get(regressions), "the verdict") == 1
    metrics = scrape(daemon)
    assert metrics['release_verdict{service="shop",release="v2",base="v1",verdict="changed"}'] == 1
    assert metrics['service_cpu_seconds_total{service="burner"}'] == pytest.approx(used, rel=0.15)
    slept = [value for series, value in metrics.items() if 'a\\"b' in series and "sleep" in series]
    assert slept == [pytest.approx(1, rel=0.2)]
    assert metrics["ready"] == 1 and metrics["buckets_dropped_total"] == 0
    assert_promtool_accepts(daemon)

    families = set(re.findall(r"^# TYPE (\w+)", daemon.get("/metrics").text, re.M))
    assert set(re.findall(r"smolder_\w+", ALERTS.read_text())) <= families
    documented = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/operations.md").read_text(), re.M)
    names = {f"smolder_{name}" for name in re.findall(r"`(\w+)", " ".join(documented))}
    assert families <= names

    import_release(daemon, "v1", 20, parse=2000)
    assert regressions not in scrape(daemon)


def test_replies_and_the_stores_size_are_counted(server):
    for _ in range(3):
        server.request("nothing")
    metrics = scrape(server)
    assert metrics['http_replies_total{code="404"}'] == 3
    assert metrics["store_bytes"] == sum(f.stat().st_size for f in server.db.parent.glob("*.db*"))
    assert_promtool_accepts(server)


def test_the_example_alerts_are_valid():
    subprocess.run([promtool(), "check", "rules", ALERTS], check=True, capture_output=True)
