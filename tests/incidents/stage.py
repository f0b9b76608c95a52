"""Stages the five incidents of docs/incidents.md on real servers, under a daemon of its own.

stage.py             leaves them running, to be solved, until Ctrl-C
stage.py PICTURES    checks that each is noticed, and draws the guide's pictures in that folder
"""

import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from harness import servers
from harness.daemon import Daemon
from harness.programs import wait_for
from harness.python import DEBIAN_PYTHON
from harness.scope import Scope

HERE = Path(__file__).parent
# A real release is judged after five minutes. Nothing else differs from the daemon's defaults.
WARM_UP = "10s"
GOOD_RELEASE_SECONDS = 150
EXPECTED = {
    ("regression", "orders"),
    ("waiting", "checkout"),
    ("waiting", "pricing"),
    ("stall", "search"),
    ("memory", "thumbnails"),
}
STOCK = """CREATE TABLE stock AS
    SELECT id, 'sku-' || id % 5000 AS sku, id % 9 AS amount FROM generate_series(1, 1500000) id"""


def start(scope, name, port, *command, **variables):
    settings = [f"{key}={value}" for key, value in (variables | {"PORT": port}).items()]
    process = scope.start("env", *settings, *command, below=f"{name}.service")
    server = servers.Server(name, port, process)
    server.wait_until_listening()
    return server


def deploy(scope, folder, name, port, edit=str, **variables):
    """Copies a WSGI service to a folder of its own, as a deploy does, and starts it there."""
    home = Path(tempfile.mkdtemp(dir=folder, prefix=f"{name}-"))
    (home / f"{name}.py").write_text(edit((HERE / f"{name}.py").read_text()))
    gunicorn = DEBIAN_PYTHON, "-B", shutil.which("gunicorn"), "--log-level=warning"
    flags = "--chdir", home, f"--bind=127.0.0.1:{port}", f"{name}:app"
    return start(scope, name, port, *gunicorn, *flags, **variables)


def send_requests(server, each_second):
    """Keeps to its rate whatever the server does, as far as one connection at a time can."""

    def ask():
        while True:
            with suppress(OSError):
                server.get("/")
            time.sleep(-time.time() % (1 / each_second))

    threading.Thread(target=ask, daemon=True).start()


def start_database(scope, folder):
    (folder / "postgres").mkdir()
    database = servers.postgres(scope, folder / "postgres")
    ready = servers.psql(database, "SELECT")
    wait_for(lambda: not subprocess.run(ready, capture_output=True).returncode, "PostgreSQL")
    serial = "ALTER DATABASE postgres SET max_parallel_workers_per_gather = 0"
    subprocess.run(servers.psql(database, STOCK, "CREATE INDEX ON stock (id)", serial), check=True)
    return f"host=127.0.0.1 port={database.port} user=shop dbname=postgres"


def stage(stack):
    """Returns the daemon, once the bad release is out."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    folder.chmod(0o755)
    scope = stack.enter_context(Scope())
    port = {name: servers.free_port() for _, name in EXPECTED}
    subprocess.run(["go", "build", "-o", folder, HERE / "thumbnails.go"], check=True)
    subprocess.run(["javac", "-d", folder, HERE / "Pricing.java"], check=True)
    database = start_database(scope, folder)

    scrape = f"thumbnails=127.0.0.1:{port['thumbnails']}"
    flags = "--cgroup", scope.path, "--release-warmup", WARM_UP, "--scrape", scrape
    daemon = stack.enter_context(Daemon(folder / "daemon", *flags))

    send_requests(deploy(scope, folder, "checkout", port["checkout"], DATABASE=database), 2)
    send_requests(start(scope, "search", port["search"], "node", HERE / "search.cjs"), 20)
    send_requests(start(scope, "thumbnails", port["thumbnails"], folder / "thumbnails"), 10)
    pricing = start(scope, "pricing", port["pricing"], "java", "-Xmx48m", "-cp", folder, "Pricing")
    for _ in range(6):
        send_requests(pricing, 3)
    orders = deploy(scope, folder, "orders", port["orders"])
    send_requests(orders, 200)

    time.sleep(GOOD_RELEASE_SECONDS)
    orders.process.terminate()
    orders.process.wait()
    deploy(scope, folder, "orders", orders.port, lambda code: code.replace("= None", "= 2"))
    return daemon


def noticed(daemon):
    time.sleep(5)
    concerns = daemon.get("attention").json()["concerns"]
    return {(concern["topic"], concern["service"]) for concern in concerns}


def main(pictures=None):
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        print("Staging the incidents, which takes about five minutes.", flush=True)
        daemon = stage(stack)
        if not pictures:
            print(f"Open {daemon.url}, or set SMOLDER_SERVER to it for the client.", flush=True)
            signal.pause()
        wait_for(lambda: noticed(daemon) >= EXPECTED, "all five to be noticed", timeout=600)
        subprocess.run(["node", HERE / "pictures.js", daemon.url, pictures], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
