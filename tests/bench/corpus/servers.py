"""The real servers of the corpus: how each is started, and how it is given traffic.

Each has a function `price`, which every request calls, and whose work is set by ROUNDS."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import profiles
from harness.programs import WORKLOADS, workload

SOURCES = WORKLOADS / "corpus"
NGINX = """daemon off; pid {0}/nginx.pid; error_log stderr; user root; events {{}}
http {{
  access_log {0}/access.log combined buffer=1m; keepalive_requests 1000000; gzip_types *;
  server {{
    listen 127.0.0.1:{1}; root {0};
    location /list {{ gzip on; }}
    location /search {{ sub_filter_types *; sub_filter_once off; sub_filter kind sort; }}
    location /page {{ ssi on; ssi_types *; }}
  }}
}}"""


def wrk(port, weights, pause):
    options = ("--threads=1", "--connections=4", "--duration=1h", "--script", SOURCES / "mix.lua")
    return ["wrk", *options, f"http://127.0.0.1:{port}", "--", *weights, pause]


def redis_client(port, weights, pause):
    return ["/usr/bin/python3", SOURCES / "redis_mix.py", port, *weights, pause]


@dataclass
class Server:
    name: str
    language: str
    command: Callable[[Path, int], list]  # from a folder of its own, and a port
    rounds: int  # a first guess at what gives `price` a tenth of the time
    held_out: bool  # the method was not tuned on it
    warm_up: float = 0.3  # CPU seconds before it is recorded
    client: Callable = wrk


def with_price(*command):
    return ["env", f"LD_PRELOAD={workload('corpus/price.c', '-shared', '-fPIC')}", *command]


def redis(folder, port):
    flags = ("--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder)
    return with_price("redis-server", *flags)


def nginx(folder, port):
    text = "".join(f"item {i} of kind {i % 7}\n" for i in range(300))
    for name, content in (
        ("list", text),
        ("search", text),
        ("page", '<li><!--# echo var="request_uri" -->' * 100),
        ("nginx.conf", NGINX.format(folder, port)),
    ):
        (folder / name).write_text(content)
    (folder / "access.log").unlink(missing_ok=True)
    return with_price("/usr/sbin/nginx", "-c", folder / "nginx.conf")


def go(folder, _):
    if not (folder / "store").exists():
        profiles.go("build", "-o", folder / "store", SOURCES / "store.go")
    return [folder / "store"]


def gunicorn(_, port):
    flags = ("--bind", f"127.0.0.1:{port}", "--threads", 2, "--chdir", SOURCES)
    return ["env", "PYTHONDONTWRITEBYTECODE=1", "gunicorn", *flags, "store:app"]


def node(*_):
    return ["node", SOURCES / "store.cjs"]


def java(folder, _):
    if not (folder / "Store.class").exists():
        subprocess.run(["javac", "-d", folder, SOURCES / "Store.java"], check=True)
    return ["java", "-Xmx128m", "-Dsun.net.httpserver.nodelay=true", "-cp", folder, "Store"]


SERVERS = [
    Server("redis", "C", redis, 2000, held_out=False, client=redis_client),
    Server("nginx", "C", nginx, 1500, held_out=True),
    Server("net_http", "Go", go, 4000, held_out=False),
    Server("gunicorn", "Python", gunicorn, 900, held_out=True),
    Server("node", "JavaScript", node, 2500, held_out=False, warm_up=1),
    Server("jvm", "Java", java, 3000, held_out=True, warm_up=4),
]
