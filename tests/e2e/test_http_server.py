"""HTTP itself: errors, compression, caching, and the limits on slow or greedy clients."""

import contextlib
import gzip
import http.client
import re
import select
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.programs import ROOT, wait_for
from harness.service import connect, scrape


def stacks(count):
    return "".join(f"main;handler_{n % 50};function_{n} 1\n" for n in range(count))


def read_reply(connection):
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    return reply.status, reply.read()


def is_closed(connection):
    with contextlib.suppress(ConnectionError):
        return bool(select.select([connection], [], [], 0)[0]) and not connection.recv(4096)
    return True


def test_each_mistake_gets_its_status_an_error_and_a_hint(server):
    for status, words, reply in [
        (400, "did you mean 'from'", server.request("top", frm="1h")),
        (400, "'kind'", server.request("top", kind="heap")),
        (400, "NUL", server.request("top", focus="a\0b")),
        (400, "takes no body", server.request("top", "kind=cpu", method="GET")),
        (404, "did you mean /api/v1/profile", server.request("profil")),
        (404, "no route", server.request("/../../etc/passwd")),
        (405, "use POST", server.request("import")),
        (405, "PUT", server.request("captures", method="PUT")),
        (405, "use DELETE", server.request("imports/1")),
        (409, "--no-collect", server.request("captures", b"", pid=1)),
        (413, "16", server.request("captures", b" " * 100_000)),
        (422, "perf script", server.request("import", b"PERFILE2" + bytes(200))),
    ]:
        assert reply.status == status, reply.text
        assert reply.headers["Content-Type"] == "application/json"
        assert all(reply.json()[key] for key in ("error", "hint"))
        assert words in reply.text
    assert server.request("captures", method="PUT").headers["Allow"] == "GET, HEAD, POST"


def test_replies_are_gzipped_for_those_who_ask(server):
    server.post("import", stacks(500))

    def fetch(encoding, format="folded"):
        return server.get("profile", format=format, headers={"Accept-Encoding": encoding})

    plain, packed = fetch("identity"), fetch("br, gzip;q=0.5")
    assert packed.headers["Content-Encoding"] == "gzip"
    assert gzip.decompress(packed.body) == plain.body == fetch("gzip;q=0").body
    assert "Content-Encoding" not in fetch("gzip", "pprof").headers


def test_the_page_is_served_under_a_strict_policy_and_can_be_cached(server):
    page = server.get("/", service="any state of the page's own")
    policy = page.headers["Content-Security-Policy"]
    assert page.body == (ROOT / "web/index.html").read_bytes()
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert page.headers["X-Content-Type-Options"] == "nosniff"
    for path in re.findall(r'(?:src|href)="(?:\./|/)?([\w/.-]+)"', page.text):
        assert server.get(f"/{path}").body == (ROOT / "web" / path).read_bytes()
    again = server.request("/", headers={"If-None-Match": page.headers["ETag"]})
    assert (again.status, again.body) == (304, b"")
    assert server.get("/", method="HEAD").headers["Content-Length"] == str(len(page.body))
    assert "sandbox" in server.get("profile", format="html").headers["Content-Security-Policy"]


def test_a_connection_serves_many_requests_even_after_an_error(server):
    with connect(server) as connection:
        for path, status in [("/healthz", 200), ("/nothing", 404), ("/api/v1/top", 200)]:
            connection.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            assert read_reply(connection)[0] == status


def test_a_body_over_the_limit_is_refused_before_it_is_sent(server):
    with connect(server) as connection:
        connection.sendall(
            b"POST /api/v1/import HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000000\r\n\r\n"
        )
        status, body = read_reply(connection)
    assert status == 413 and b"256" in body


def test_chunked_bodies_are_read_and_limited(server):
    def chunks(text):
        return (text[at : at + 5000].encode() for at in range(0, len(text), 5000))

    assert server.post("import", chunks(stacks(20_000))).json()["samples"] == 20_000
    assert server.request("captures", chunks(" " * 100_000)).status == 413


def test_clients_that_trickle_are_cut_off_and_half_an_import_is_not_stored(start_daemon):
    daemon = start_daemon("--no-collect", "--client-timeout", "1s")
    starts = [
        b"",
        b"GET /healthz HTTP/1.1\r\nX-Slow: ",
        b"POST /api/v1/import HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999\r\n\r\na 1\n",
    ]
    with contextlib.ExitStack() as stack:
        slow = {stack.enter_context(connect(daemon)): start for start in starts}
        for connection, start in slow.items():
            connection.sendall(start)

        def trickle():
            for connection, start in slow.items():
                with contextlib.suppress(ConnectionError):
                    connection.sendall(b"a" if start else b"")
            return all(map(is_closed, slow))

        wait_for(trickle, "the slow clients to be cut off")
    assert daemon.get("top").json()["samples"] == 0


def test_idle_connections_cannot_crowd_out_a_request(start_daemon):
    daemon = start_daemon("--no-collect", "--max-connections", 8, "--client-timeout", "1h")
    with contextlib.ExitStack() as stack:
        idle = []
        for _ in range(10):
            idle += [stack.enter_context(connect(daemon)) for _ in range(10)]
            assert daemon.get("top").json()["samples"] == 0
        assert sum(not is_closed(connection) for connection in idle) <= 8


def test_many_clients_wait_their_turn_and_none_fails(start_daemon):
    daemon = start_daemon("--no-collect", "--max-queries", 1)
    daemon.post("import", stacks(20_000), labels='{service="first"}')

    def query(_):
        running = scrape(daemon)['http_requests_running{work="query"}']
        return running, daemon.get("top", match='{service="first"}').json()["samples"]

    with ThreadPoolExecutor(24) as pool:
        imports = [pool.submit(daemon.post, "import", stacks(12_000), key=i) for i in range(4)]
        running, samples = zip(*pool.map(query, range(60)), strict=True)
    assert max(running) == 1 and set(samples) == {20_000}
    assert [done.result().json()["samples"] for done in imports] == [12_000] * 4
    assert daemon.get("top").json()["samples"] == 20_000 + 4 * 12_000


@pytest.mark.parametrize(
    ("flag", "value", "status"), [("--query-memory", "1M", 422), ("--query-timeout", "1ms", 504)]
)
def test_a_query_over_its_budget_fails_alone(start_daemon, flag, value, status):
    daemon = start_daemon("--no-collect", flag, value)
    daemon.post("import", stacks(100_000))
    assert daemon.request("profile", format="folded").status == status
    assert daemon.get("status").json()["store"]["error"] is None


def test_an_import_over_its_budget_stores_nothing(start_daemon):
    daemon = start_daemon("--no-collect", "--import-memory", "1M")
    assert daemon.request("import", stacks(100_000)).status == 422
    assert daemon.get("top").json()["samples"] == 0
