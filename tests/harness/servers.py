"""Real servers, as Debian builds them, each on a loopback port and as a service of its own."""

import shutil
import socket
import subprocess
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from harness.jvm import SYSTEM_JDK, java
from harness.programs import WORKLOADS, wait_for
from harness.python import DEBIAN_PYTHON

_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Server:
    name: str
    port: int
    process: subprocess.Popen

    @property
    def match(self):
        return f'{{service="{self.name}"}}'

    def url(self, path):
        return f"http://127.0.0.1:{self.port}{path}"

    def get(self, path):
        with _opener.open(self.url(path), timeout=60) as reply:
            return reply.read()

    def wait_until_listening(self):
        def listens():
            assert self.process.poll() is None, f"{self.name} exited"
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", self.port)) == 0

        wait_for(listens, f"{self.name} to listen")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def _start(scope, name, command_for, **options):
    port = free_port()
    options.setdefault("stdout", subprocess.DEVNULL)
    return Server(name, port, scope.start(*command_for(port), below=f"{name}.service", **options))


def gunicorn(scope, worker):
    """It serves tests/workloads/python/checkout.py."""
    flags = "--worker-class", worker, "--chdir", WORKLOADS / "python", "--log-level=warning"
    program = DEBIAN_PYTHON, "-B", shutil.which("gunicorn")
    return _start(
        scope, worker, lambda port: (*program, *flags, f"--bind=127.0.0.1:{port}", "checkout:app")
    )


def nginx(scope, folder, upstream=None, *, http="", location=None):
    """It passes all requests to `upstream`, unless `location` says otherwise."""
    location = location or f"proxy_pass {upstream};"

    def command(port):
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        (folder / "nginx.conf").write_text(f"""
            daemon off; pid nginx.pid; user root; worker_processes 2; events {{}}
            http {{
                access_log off;
                {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                {http}
                server {{ listen 127.0.0.1:{port}; location / {{ {location} }} }}
            }}""")
        return "/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"

    return _start(scope, "nginx", command)


def puma(scope, *options):
    """It serves tests/workloads/ruby/config.ru. The options are Ruby's."""
    program = "ruby", *options, shutil.which("puma"), "--threads=4:4"
    return _start(
        scope,
        "puma",
        lambda port: (*program, f"--bind=tcp://127.0.0.1:{port}", "--environment=production"),
        cwd=WORKLOADS / "ruby",
    )


def redis(scope):
    return _start(
        scope,
        "redis",
        lambda port: ("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""),
    )


def gateway(scope, upstream):
    """tests/workloads/java/com/shop/Gateway.java."""
    command = java(SYSTEM_JDK, "-XX:TieredStopAtLevel=1", "com.shop.Gateway")
    return _start(scope, "gateway", lambda port: (*command, port, upstream), stdout=subprocess.PIPE)


def postgres(scope, folder):
    """`folder` must be one that any user can reach, since the server refuses to run as root."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/usr/bin"))
    as_nobody = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"
    shutil.chown(folder, 65534)
    initdb = programs / "initdb", "--no-sync", "--auth=trust", "--username=shop", folder
    subprocess.run([*as_nobody, *initdb], check=True, stdout=subprocess.DEVNULL, cwd=folder)
    flags = "-D", folder, "-h", "127.0.0.1", "-k", "", "-F", "--log-min-messages=panic"
    return _start(
        scope,
        "postgres",
        lambda port: (*as_nobody, programs / "postgres", *flags, "-p", port),
        cwd=folder,
    )


def psql(server, *statements):
    """The command that runs them in one session."""
    login = "-h", "127.0.0.1", "-p", str(server.port), "-U", "shop", "-d", "postgres"
    return ["psql", "-XAtq", *login, *(f"--command={statement}" for statement in statements)]
