"""Tokens, TLS, the Host check, and what pages of other sites may do."""

import base64
import ssl
import subprocess
import urllib.request
import uuid

import pytest

from harness.service import run_smolderd, sole_message

FULL, SPARE, READER = "full-0123456789abcdef", "spare-0123456789abcdef", "read-0123456789abcdef"
FILE = "main;work 99\n"
GRAFANA = "https://grafana.example:3000"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def basic(token):
    return {"Authorization": "Basic " + base64.b64encode(f"anyone:{token}".encode()).decode()}


@pytest.fixture
def token_flags(tmp_path):
    (tmp_path / "full").write_bytes(f"\ufeff{FULL}\r\n\r\n# for the deploys\r\n{SPARE} ".encode())
    (tmp_path / "read").write_text(READER + "\n")
    return ["--token-file", tmp_path / "full", "--read-token-file", tmp_path / "read"]


@pytest.fixture
def guarded(start_daemon, token_flags):
    return start_daemon("--no-collect", "--verbose", *token_flags)


def test_each_token_may_do_what_its_file_says(guarded):
    def statuses(headers):
        read = guarded.request("top", headers=headers)
        written = guarded.request("import", FILE, headers=headers, key=uuid.uuid4().hex)
        return read.status, written.status

    for scheme in (bearer, basic):
        assert statuses(scheme(FULL)) == statuses(scheme(SPARE)) == (200, 200)
        assert statuses(scheme(READER)) == (200, 403)
        for wrong in ("", FULL[:-1], FULL + "0", FULL * 2, "# for the deploys"):
            assert statuses(scheme(wrong)) == (401, 401)
    assert statuses({}) == statuses({"Authorization": "Basic !"}) == (401, 401)
    assert guarded.get("top", headers=bearer(READER)).json()["samples"] == 4 * 99


def test_only_the_page_and_the_health_checks_need_no_token(guarded):
    for path in ("/", "/main.js", "/healthz", "/readyz"):
        assert guarded.request(path).status == 200
    for path in ("status", "/metrics", "captures", "/debug/pprof/profile", "no-such-route"):
        reply = guarded.request(path)
        assert reply.status == 401
        assert "Bearer" in reply.json()["hint"]


def test_a_browser_is_asked_for_a_password_only_where_the_page_cannot_ask(guarded):
    def schemes(headers):
        challenges = guarded.request("profile", headers=headers).headers
        return {challenge.split()[0] for challenge in challenges.get_all("WWW-Authenticate")}

    assert schemes({"Sec-Fetch-Dest": "empty", "Accept": "*/*"}) == {"Bearer"}
    assert schemes({"Sec-Fetch-Dest": "document", "Accept": "text/html"}) == {"Bearer", "Basic"}
    assert schemes({}) == {"Bearer", "Basic"}


def test_no_token_reaches_the_log_or_the_status(guarded):
    guarded.request("top", headers=bearer(SPARE + "x"), token=FULL)
    guarded.request(f"/{READER}", headers=basic(READER))
    shown = guarded.get("status", headers=bearer(FULL)).text + guarded.log
    assert "401" in guarded.log
    assert "0123456789abcdef" not in shown


@pytest.mark.parametrize(
    ("content", "words"), [("\n# none yet\n", "no token"), ("ok\nmy secret\n", "line 2")]
)
def test_a_bad_token_file_stops_the_daemon(tmp_path, content, words):
    (tmp_path / "tokens").write_text(content)
    done = run_smolderd("--db", tmp_path / "db", "--token-file", tmp_path / "tokens")
    assert words in sole_message(done, 1)
    assert "secret" not in done.stderr


def test_beyond_loopback_a_token_is_needed(tmp_path, token_flags):
    def run(*flags):
        where = ["--db", tmp_path / "db", "--listen", "0.0.0.0:7451"]
        return run_smolderd(*where, *flags, wrapper=["unshare", "--net"])

    assert "--token-file" in sole_message(run(), 2)
    assert run("--check").returncode == 1
    assert run("--check", "--no-auth").returncode == 0
    with_token = run("--check", *token_flags)
    assert with_token.returncode == 0 and "unencrypted" in with_token.stderr


def test_a_foreign_host_is_refused_on_loopback(start_daemon):
    daemon = start_daemon("--no-collect", "--allow-host", "profiles.example")

    def status(host):
        return daemon.request("status", headers={"Host": host}).status

    ours = ["localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:7451", "[::1]", "profiles.example"]
    assert {status(host) for host in ours} == {200}
    foreign = ["evil.example", "localhost.evil.example", "127.0.0.1.evil.example:7451"]
    assert {status(host) for host in foreign} == {403}
    assert daemon.request("/", headers={"Host": "evil.example"}).status == 403


def test_other_sites_can_neither_write_nor_read(server):
    def status(headers):
        return server.request("import", FILE, headers=headers).status

    assert status({"Origin": "https://evil.example"}) == status({"Origin": "null"}) == 403
    assert status({"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"}) == 403
    assert status({"Sec-Fetch-Site": "cross-site"}) == 403
    assert server.get("top").json()["samples"] == 0
    assert status({"Origin": server.url}) == status({"Sec-Fetch-Site": "same-origin"}) == 200

    foreign = {"Origin": GRAFANA}
    assert "Access-Control-Allow-Origin" not in server.get("top", headers=foreign).headers
    assert server.request("top", method="OPTIONS", headers=foreign).status == 403


def test_a_named_origin_may_call_the_api(start_daemon, token_flags):
    daemon = start_daemon("--no-collect", "--cors-origin", GRAFANA, *token_flags)
    page = {"Origin": GRAFANA, "Sec-Fetch-Site": "cross-site"}
    preflight = daemon.get("import", method="OPTIONS", headers=page)
    assert "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
    written = daemon.post("import", FILE, headers=page | bearer(FULL))
    for reply in (preflight, written, daemon.request("top", headers=page)):
        assert reply.headers["Access-Control-Allow-Origin"] == GRAFANA
        assert "Origin" in reply.headers["Vary"]
    other = daemon.get("top", headers={"Origin": GRAFANA + "1"} | bearer(FULL))
    assert "Access-Control-Allow-Origin" not in other.headers


def test_any_origin_may_be_let_read_but_never_write(start_daemon, token_flags):
    headers = {"Origin": GRAFANA} | bearer(FULL)
    daemon = start_daemon("--no-collect", "--cors-origin", "*", *token_flags, headers=headers)
    assert daemon.get("top").headers["Access-Control-Allow-Origin"] == "*"
    assert daemon.request("import", FILE).status == 403


def make_certificate(folder, name):
    cert, key = folder / f"{name}.pem", folder / f"{name}.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    return cert, key


def test_https(start_daemon, tmp_path):
    cert, key = make_certificate(tmp_path, "ours")
    daemon = start_daemon("--no-collect", "--tls-cert", cert, "--tls-key", key)
    handler = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=cert))
    opener = urllib.request.build_opener(handler, urllib.request.ProxyHandler({}))
    assert daemon.url.startswith("https://")
    with pytest.raises(OSError):
        opener.open(daemon.url.replace("https", "http") + "/healthz")
    with opener.open(daemon.url + "/healthz") as reply:
        assert reply.read() == b"ok\n"


def test_a_key_that_is_not_the_certificates(tmp_path):
    (cert, _), (_, key) = make_certificate(tmp_path, "one"), make_certificate(tmp_path, "two")
    done = run_smolderd("--db", tmp_path / "db", "--tls-cert", cert, "--tls-key", key)
    assert str(key) in sole_message(done, 1)
