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
LIGHTTPD = """server.bind = "127.0.0.1"
server.port = {1}
server.document-root = "{0}"
server.upload-dirs = ("{0}")
server.modules = ("mod_rewrite", "mod_deflate", "mod_ssi", "mod_dirlisting")
server.network-backend = "writev"
server.max-keep-alive-requests = 60000
mimetype.assign = ("list" => "text/plain")
deflate.mimetypes = ("text/plain")
url.rewrite-once = ("^/search" => "/pages/")
dir-listing.activate = "enable"
ssi.extension = ("page")
"""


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
    warm_up: float = 0.15  # CPU seconds of traffic before it is recorded
    client: Callable = wrk
    connections: int = 4
    greeting: bytes = b"GET /list HTTP/1.0\r\n\r\n"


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


def lighttpd(folder, port):
    (folder / "list").write_text("".join(f"page{i} has {i * 7919 % 251}\n" for i in range(400)))
    (folder / "page").write_text('<li><!--#echo var="DOCUMENT_URI" -->' * 60)
    (folder / "pages").mkdir(exist_ok=True)
    for number in range(30):
        (folder / "pages" / f"page{number}").touch()
    (folder / "lighttpd.conf").write_text(LIGHTTPD.format(folder, port))
    return with_price("/usr/sbin/lighttpd", "-D", "-f", folder / "lighttpd.conf")


def go(name):
    def command(folder, _):
        if not (folder / name).exists():
            profiles.go("build", "-o", folder / name, SOURCES / f"{name}.go")
        return [folder / name]

    return command


def gunicorn(_, port):
    flags = ("--bind", f"127.0.0.1:{port}", "--threads", 2, "--chdir", SOURCES)
    return ["env", "PYTHONDONTWRITEBYTECODE=1", "gunicorn", *flags, "store:app"]


def script(interpreter, name):
    return lambda *_: [interpreter, SOURCES / name]


def java(name):
    def command(folder, _):
        if not (folder / f"{name}.class").exists():
            subprocess.run(["javac", "-d", folder, SOURCES / f"{name}.java"], check=True)
        return ["java", "-Xmx128m", "-Dsun.net.httpserver.nodelay=true", "-cp", folder, name]

    return command


TUNED_ON = [
    Server("redis", "C", redis, 5000, client=redis_client, connections=1, greeting=b"PING\r\n"),
    Server("nginx", "C", nginx, 2500),
    Server("go_shop", "Go", go("store"), 6000),
    Server("flask_shop", "Python", gunicorn, 900, warm_up=0.8),
    Server("node_shop", "JavaScript", script("node", "store.cjs"), 4000, warm_up=1.5),
    Server("java_shop", "Java", java("Store"), 4000, warm_up=6),
]
# No verdict on these was looked at until the method was settled. Keep it so: whoever tunes on them
# must move them above, and write new ones.
HELD_OUT = [
    Server("lighttpd", "C", lighttpd, 2500),
    Server("go_wiki", "Go", go("wiki"), 4000),
    Server("tornado_wiki", "Python", script("/usr/bin/python3", "wiki.py"), 700),
    Server("node_wiki", "JavaScript", script("node", "wiki.cjs"), 4000, warm_up=1.5),
    Server("java_wiki", "Java", java("Wiki"), 3000, warm_up=5),
]
PAIRS = {server.name: 17 for server in TUNED_ON} | {server.name: 21 for server in HELD_OUT}
