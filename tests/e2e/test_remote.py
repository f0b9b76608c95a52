"""Calls to peers and requests served, against clients that time themselves."""

import json
import re
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import folded, servers
from harness.daemon import Daemon
from harness.programs import WORKLOADS, smolder, wait_for, workload
from harness.python import DEBIAN_PYTHON
from harness.remote import check_calls, remote_time, total
from harness.scope import Scope
from harness.service import scrape
from harness.waiting import PIPES, within

SOURCES = WORKLOADS / "remote"
WAYS = "tcp", "tls", "unix"
SENDERS = {
    "go": "main.reserveStock",
    "node": "reserveStock (client.cjs)_[j]",
    "asyncio": "reserve_stock (client.py)_[j]",
}
SENDING_LINES = {
    "go": ("client.go", "conn.Write"),
    "node": ("client.cjs", "socket.write"),
    "asyncio": ("client.py", "writer.write"),
}
TASKS, CALLS = 3, 10
# A client's own clock also counts its waits for a CPU, which are not its peer's doing.
PROMPT = "nice", "-n", "-15"


def client_commands(folder):
    subprocess.run(["go", "build", "-o", folder / "client", SOURCES / "client.go"], check=True)
    return {
        "go": (folder / "client",),
        "node": ("node", SOURCES / "client.cjs"),
        "asyncio": (DEBIAN_PYTHON, SOURCES / "client.py"),
    }


def make_certificate(folder):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = "-keyout", folder / "key.pem", "-out", folder / "cert.pem"
    subprocess.run([*command.split(), *files], check=True, capture_output=True)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """One run of every client, each a service of its own, against the service `stock`."""
    folder = tmp_path_factory.mktemp("shop")
    commands = client_commands(folder)
    make_certificate(folder)
    with Scope() as scope, Daemon(folder, "--cgroup", scope.path, "--bucket=1s") as daemon:

        def start(name, *command):
            return scope.start(*PROMPT, *command, below=f"{name}.service", **PIPES)

        stock = start("stock", DEBIAN_PYTHON, SOURCES / "stock.py", folder)
        peers = json.loads(stock.stdout.readline())
        # Node is large, and a program has no JavaScript frames until it has been read.
        start("early", "node", "-e", "setInterval(() => {}, 10)")
        wait_for(lambda: not daemon.settle() and runs_node(daemon), "Node to be read")
        traffic = start("traffic", DEBIAN_PYTHON, SOURCES / "traffic.py", peers["tls"])
        seconds = {}
        for way in WAYS:
            running = {
                x: start(f"{x}-{way}", *commands[x], way, peers[way], CALLS) for x in commands
            }
            seconds |= {f"{x}-{way}": float(running[x].communicate()[0]) for x in running}
        scenes = json.loads(traffic.communicate()[0])
        served = int(stock.communicate()[0])
        daemon.settle()
        yield SimpleNamespace(
            daemon=daemon, scope=scope, peers=peers, seconds=seconds, scenes=scenes, served=served
        )


def runs_node(daemon):
    status = daemon.get("status").json()
    return not status["symbols"]["pending"] and any(x.get("runtime") for x in status["executables"])


def scene(shop, name):
    """What a scene of traffic.py says of itself, and the selector of its calls."""
    said = SimpleNamespace(**shop.scenes[name])
    return said, f'{{service="traffic",peer="{said.peer}"}}'


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("language", SENDERS)
def test_an_event_loops_calls_have_their_time_peer_and_sender(shop, language, way):
    service = f"{language}-{way}"
    match = f'{{service="{service}",peer="{shop.peers[way]}"}}'
    stacks = remote_time(shop.daemon, match)
    assert folded.total(stacks) == within(0.05, shop.seconds[service] * 1e9)
    assert folded.under(stacks, SENDERS[language]) > 0.7 * folded.total(stacks)
    (listed,) = shop.daemon.get("waiting", match=match).json()["peers"]
    assert (listed["events"], listed["peer_service"]) == (TASKS * CALLS, "stock")


@pytest.mark.parametrize("language", SENDERS)
def test_the_answer_names_the_peer_the_time_of_a_call_and_the_line(shop, language):
    service = f"{language}-tcp"
    file, call = SENDING_LINES[language]
    lines = (SOURCES / file).read_text().splitlines()
    line = 1 + next(number for number, text in enumerate(lines) if call in text)
    answer = shop.daemon.get("waiting", match=f'{{service="{service}"}}').json()["answer"]
    found = re.fullmatch(
        rf"`{service}` waits (\d+) ms a call on {shop.peers['tcp']} \(stock\), "
        rf"from `\S*reserve_?[sS]tock \({file}:{line}\)`\.",
        answer["summary"],
    )
    assert found, answer["summary"]
    assert int(found[1]) == within(0.05, 1000 * shop.seconds[service] / (TASKS * CALLS))
    top = smolder("top", "--kind=wall", "--service", service, "--server", shop.daemon.url)
    assert top.stdout.splitlines()[0] == answer["summary"]


def test_calls_are_counted_for_each_function_group_and_stack(shop):
    said, match = scene(shop, "rare_slow_query")
    top = shop.daemon.get("top", kind="remote", match=match, group_by="peer", limit=999).json()
    calls = {row["name"]: row["total_events"] for row in top["functions"]}
    assert top["events"] == top["groups"][0]["events"] == said.calls
    assert calls["report (traffic.py)"] == pytest.approx(10, abs=2)
    stacks = shop.daemon.folded(kind="remote", match=match, value="events")
    assert folded.total(stacks) == said.calls
    assert folded.under(stacks, "look_up (traffic.py)_[j]") == calls["look_up (traffic.py)"] > 4500
    assert shop.daemon.request("profile", value="events").status == 400


def test_only_a_window_that_cuts_a_bucket_is_called_an_average(shop):
    end = shop.daemon.get("status").json()["last_bucket_end"]

    def blur(start, until):
        reply = shop.daemon.get("top", kind="remote", from_=start, to=until)
        return reply.json()["coverage"]["blur"]

    assert blur(end - 2, end) is None
    assert "these figures are averages" in blur(end - 0.7, end - 0.2)


def test_the_client_lists_peers_with_the_time_of_a_call(shop):
    printed = smolder("waiting", "--service=go-unix", "--server", shop.daemon.url).stdout
    assert re.search(rf" 30 +3\d\d ms +go-unix +{shop.peers['unix']} \(stock\)\n", printed)
    printed = smolder(
        "waiting", "--match", scene(shop, "pipelined")[1], "--server", shop.daemon.url
    )
    assert " waits at least " in printed.stdout


def test_psql_waits_for_postgresql(shop):
    with tempfile.TemporaryDirectory() as folder:
        server = servers.postgres(shop.scope, Path(folder))
        ready = servers.psql(server, "select 1")
        wait_for(lambda: not subprocess.run(ready, capture_output=True).returncode, "PostgreSQL")
        queries = servers.psql(server, r"\timing", *["select pg_sleep(0.5)"] * 6)
        queries.remove("-XAtq")
        printed = shop.scope.run(*PROMPT, *queries, "-X", below="psql.service")
        server.process.terminate()
        server.process.wait()
    shop.daemon.settle()
    own = sum(map(float, re.findall(r"Time: ([\d.]+) ms", printed))) * 1e6
    match = f'{{service="psql",peer="127.0.0.1:{server.port}",peer_service="postgres"}}'
    for kind in "remote", "offcpu":
        assert total(shop.daemon, kind, match)["total"] == within(0.05, own)


def test_a_service_has_the_requests_that_it_counted_itself(shop):
    assert shop.served == len(SENDERS) * len(WAYS) * TASKS * CALLS + 8
    assert total(shop.daemon, "requests", '{service="stock"}')["total"] == shop.served
    assert total(shop.daemon, "requests", '{service="go-tcp"}')["total"] == 0


def test_metrics_have_calls_and_requests_apart_from_threads_waits(shop):
    metrics = scrape(shop.daemon)
    assert metrics['service_requests_total{service="stock"}'] == shop.served
    assert metrics['service_remote_calls_total{service="go-tls"}'] == TASKS * CALLS
    seconds = metrics['service_remote_seconds_total{service="go-tls"}']
    assert seconds == within(0.05, shop.seconds["go-tls"])
    assert metrics.get('service_wait_seconds_total{service="go-tls",wait="network"}', 0) < 0.5


@pytest.mark.parametrize(
    "name", ["busy_loop", "acknowledged", "timed_out", "slow_to_connect", "short_tls"]
)
def test_only_the_time_that_a_peer_took_is_charged(shop, name):
    said, match = scene(shop, name)
    reply = total(shop.daemon, "remote", match)
    assert (reply["total"], reply["events"]) == (within(0.05, said.seconds * 1e9), said.calls)


def test_the_time_to_connect_has_a_frame(shop):
    stacks = remote_time(shop.daemon, scene(shop, "slow_to_connect")[1])
    assert folded.under(stacks, "[connect]_[k]") == folded.total(stacks) > 0


@pytest.mark.parametrize("name", ["one_way", "heartbeat"])
def test_a_send_that_awaits_no_reply_is_no_wait(shop, name):
    assert total(shop.daemon, "remote", scene(shop, name)[1], idle="hide")["total"] < 0.5e9


def test_a_heartbeat_is_idle(shop):
    reply = total(shop.daemon, "remote", scene(shop, "heartbeat")[1], idle="hide")
    assert reply["idle_hidden"] == within(0.05, 9.5e9)


def test_a_slow_query_is_not_charged_to_the_fast_ones(shop):
    stacks = remote_time(shop.daemon, scene(shop, "rare_slow_query")[1])
    assert folded.under(stacks, "report (traffic.py)_[j]") == within(0.15, 10 * 0.4e9)


def test_calls_that_overlap_are_marked_and_never_overstated(shop):
    said, match = scene(shop, "pipelined")
    marked = total(shop.daemon, "remote", match.replace("}", ',calls="overlapping"}'))["total"]
    assert 0.9 * total(shop.daemon, "remote", match)["total"] < marked < said.seconds * 1e9


def test_a_blocking_client_has_its_peer_on_its_waits_too(shop):
    calls = workload("calls.c")
    check_calls(shop.daemon, lambda *arguments: shop.scope.run(*PROMPT, calls, *arguments))


def test_a_call_from_outside_the_scope_is_not_seen(shop):
    peer = subprocess.check_output([workload("calls.c"), "tcp", "1", "50"], text=True).split()[0]
    shop.daemon.settle()
    assert total(shop.daemon, "remote", f'{{peer="{peer}"}}')["total"] == 0


SCAN = """
import socket
for _ in range(300):
    with socket.create_server(("127.0.0.1", 0)) as own:
        socket.create_connection(own.getsockname()).close()
"""


def test_a_process_has_a_bounded_number_of_peers(shop):
    shop.scope.run(DEBIAN_PYTHON, "-c", SCAN, below="scanner.service")
    shop.daemon.settle()
    reply = shop.daemon.get("labels/peer/values", kind="remote", match='{service="scanner"}').json()
    assert "[other]" in reply["values"] and 60 < len(reply["values"]) <= 64 + 1


def test_it_can_be_turned_off(start_daemon, scope):
    daemon = start_daemon("--cgroup", scope.path, "--bucket=1s", "--no-remote")
    scope.run(workload("calls.c"), "tcp", 2, 50)
    daemon.settle()
    kinds = {kind["name"] for kind in daemon.get("kinds").json()["kinds"]}
    assert "offcpu" in kinds and not kinds & {"remote", "requests"}
    assert daemon.get("status").json()["remote"] is None
