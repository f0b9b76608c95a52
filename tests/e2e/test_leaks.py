"""Staged leaks in a real Go server that is scraped, and under Pyroscope's real SDK for Node."""

import http.server
import re
import subprocess
import threading
import time

import pytest

from harness.daemon import Client
from harness.profiles import go
from harness.programs import WORKLOADS, smolder, wait_for
from harness.pushes import totals
from harness.service import run_smolderd, sole_message

MIB = 1 << 20


def line_of(source, text):
    lines = (WORKLOADS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


class GoShop(Client):
    def __init__(self, scope, program, address="127.0.0.1:0"):
        self.process = scope.start(program, address, stdout=subprocess.PIPE)
        self.address = self.process.stdout.readline().strip()
        self.url = f"http://{self.address}"

    def order(self, count):
        for _ in range(count):
            self.get("/order")


def wait_for_scrapes(daemon):
    def count():
        return daemon.get("status").json()["scrapes"][0]["successes"]

    before = count()
    wait_for(lambda: count() >= before + 2, "two scrapes")


def allocated_by(daemon, function):
    functions = daemon.get("top", kind="alloc_space").json()["functions"]
    return sum(row["self"] for row in functions if row["name"] == function)


def test_a_go_servers_leak_is_found_and_its_totals_survive_restarts(scope, start_daemon, tmp_path):
    go("build", "-o", tmp_path / "shop", WORKLOADS / "leak/leak.go")
    shop = GoShop(scope, tmp_path / "shop")
    shop.order(20)
    flags = f"--scrape=shop{{env=test}}={shop.address}", "--scrape-interval=1s"
    daemon = start_daemon("--cgroup", scope.path, "--bucket=1s", *flags)

    def heap(**window):
        return daemon.get("top", kind="inuse_space", match='{env="test"}', **window).json()["total"]

    wait_for_scrapes(daemon)
    assert heap() == pytest.approx(20 * MIB, abs=3 * MIB)
    shop.order(30)
    wait_for_scrapes(daemon)
    ended = time.time()
    wait_for_scrapes(daemon)

    assert heap(from_=f"{ended:.3f}") == pytest.approx(50 * MIB, abs=3 * MIB)
    assert daemon.get("top", kind="inuse_space").json()["hot_spot"]["function"] == "main.remember"
    lines = daemon.get("function", name="main.remember", kind="inuse_space").json()["lines"]
    assert max(lines, key=lambda row: row["self"])["line"] == line_of("leak/leak.go", "// leaks")
    # What it allocated before the first scrape belongs to no window.
    assert allocated_by(daemon, "main.render") == 60 * MIB

    shop.process.kill()
    wait_for(lambda: "cannot scrape" in str(daemon.get("status").json()["warnings"]), "a failure")
    shop = GoShop(scope, tmp_path / "shop", shop.address)
    shop.order(4)
    wait_for_scrapes(daemon)
    assert allocated_by(daemon, "main.render") == 68 * MIB
    daemon.stop()
    daemon.start()
    wait_for_scrapes(daemon)
    shop.order(1)
    wait_for_scrapes(daemon)
    assert allocated_by(daemon, "main.render") == 70 * MIB


def test_nodes_sdk_shows_its_leak_and_its_cpu_time_counts_once(scope, profiler):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    node = scope.start("node", WORKLOADS / "leak/leak.cjs", profiler.url, **pipes)
    kept = int(node.stdout.readline())
    full_since = time.time() + 1

    def heap():
        return profiler.request("top", kind="inuse_space", from_=f"{full_since:.0f}", to="now+1m")

    top = wait_for(lambda: heap().json().get("total") and heap().json(), "a push")
    assert top["hot_spot"]["function"] == "remember"
    # V8 samples at random, and the arrays are briefly copied as they grow.
    assert top["hot_spot"]["self"] == pytest.approx(kept, rel=0.25)
    lines = profiler.get("function", name="remember", kind="inuse_space").json()["lines"]
    assert [row["line"] for row in lines] == [line_of("leak/leak.cjs", "function remember")]
    assert totals(profiler, "shop").keys() == {
        "inuse_space",
        "inuse_objects",
        "pushed_cpu",
        "pushed_wall",
    }
    assert "remember" in smolder("top", "--kind", "inuse_space", "--server", profiler.url).stdout
    assert profiler.get("status").json()["pushes"]["refused"] == 0


def test_a_scrape_follows_no_redirect_and_hides_its_password(start_daemon):
    paths = []

    class Redirect(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append((self.path, self.headers["Authorization"]))
            self.send_response(302)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Redirect) as mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        daemon = start_daemon(
            "--no-collect", f"--scrape=a=http://u:pw@127.0.0.1:{mock.server_port}"
        )
        wait_for(lambda: "redirects are not followed" in daemon.get("status").text, "a scrape")
        mock.shutdown()
    assert set(paths) == {("/debug/pprof/heap", "Basic dTpwdw==")}
    assert "u:pw" not in daemon.get("status").text + daemon.log


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (["127.0.0.1:1"], "name of a service"),
        (["http://127.0.0.1:1/debug/pprof/heap?gc=1"], "name of a service"),
        (["a=file:///dev/null"], "http://"),
        (["a=127.0.0.1:1 127.0.0.1:2"], "not one address"),
        (["a=127.0.0.1:1", "b=http://127.0.0.1:1/debug/pprof/heap"], "named twice"),
    ],
)
def test_a_bad_address_stops_the_daemon_with_its_cause(values, words):
    assert words in sole_message(run_smolderd(*(f"--scrape={value}" for value in values)), 2)


def test_the_rising_line_leads_to_the_allocating_line(scope, start_daemon, tmp_path):
    go("build", "-o", tmp_path / "shop", WORKLOADS / "leak/leak.go")
    shop = GoShop(scope, tmp_path / "shop")
    flags = f"--scrape=shop={shop.address}", "--scrape-interval=1s"
    daemon = start_daemon("--cgroup", scope.path, "--bucket=1s", *flags)
    line = line_of("leak/leak.go", "// leaks")

    def told():
        shop.order(5)
        daemon.settle()
        shown = smolder("memory", "--server", daemon.url, "--from", "3m").stdout
        return "allocated in" in shown and shown

    shown = " ".join(wait_for(told, "the leak", timeout=120).split())
    assert "shop keeps growing" in shown
    assert re.search(rf"allocated in main.remember \(leak.go:{line}\)\.", shown)
    heap = daemon.get("memory", from_="3m").json()["series"][0]["growth"]["heap"]
    sides = {"base_from": heap["before"]["from"], "base_to": heap["before"]["to"]}
    sides |= {"from_": heap["after"]["from"], "to": heap["after"]["to"]}
    (finding,) = daemon.get("diff", kind="inuse_space", **sides).json()["findings"]
    assert (finding["function"], finding["line"]) == ("main.remember", line)
