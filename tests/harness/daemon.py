"""A real smolderd on a loopback port of its own, and the HTTP calls that tests make to it."""

import json
import re
import signal
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import dataclass
from email.message import Message
from pathlib import Path

from harness import folded
from harness.programs import SMOLDERD, wait_for

_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    @property
    def text(self):
        return self.body.decode(errors="surrogateescape")

    def json(self):
        return json.loads(self.body)


def announced_url(log):
    found = re.search(r"serving (https?://[^/\s]+)", log)
    return found and found[1]


class Client:
    """Calls the daemon at `url`, with `headers` on each request."""

    url = None
    headers = {}

    def exchange(self, method, target, headers, body):
        request = urllib.request.Request(self.url + target, body, headers, method=method)
        try:
            reply = _opener.open(request, timeout=120)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return Reply(reply.status, reply.headers, reply.read())

    def request(self, path, body=None, headers=None, method=None, **params):
        """A relative path is under /api/v1. A parameter's last underscore goes, as in `from_`."""
        query = {name.removesuffix("_"): value for name, value in params.items()}
        target = path if path.startswith("/") else f"/api/v1/{path}"
        if query:
            target += "?" + urllib.parse.urlencode(query, doseq=True)
        body = body.encode(errors="surrogateescape") if isinstance(body, str) else body
        method = method or ("GET" if body is None else "POST")
        return self.exchange(method, target, self.headers | (headers or {}), body)

    def get(self, path, **params):
        reply = self.request(path, **params)
        assert 200 <= reply.status < 300, f"{reply.status}: {reply.text}"
        return reply

    def post(self, path, body=b"", **params):
        return self.get(path, body=body, **params)

    def folded(self, **params):
        return folded.parse(self.get("profile", format="folded", **params).text)

    def settle(self):
        """Waits until all that has happened so far is in the store."""
        now = self.get("status").json()["now"]
        wait_for(lambda: (self.get("status").json()["last_bucket_end"] or 0) >= now, "a bucket")


class Daemon(Client):
    """Keeps its store and log in `folder`. The flags must limit what it profiles."""

    def __init__(self, folder, *flags, wrapper=(), headers=None, env=None, program=SMOLDERD):
        self.flags = [str(flag) for flag in flags]
        scoped = {"--cgroup", "--pid", "--no-collect"} & set(self.flags)
        assert scoped or "--pid" in wrapper, "a test may profile only what it started"
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.db = Path(folder) / "smolder.db"
        self.log_file = Path(folder) / "smolderd.log"
        self.program = program
        self.wrapper = wrapper
        self.headers = headers or {}
        self.env = env
        self.start()

    def start(self):
        own = ["--config", "/dev/null", "--db", self.db, "--listen", "127.0.0.1:0"]
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                [*self.wrapper, self.program, *own, *self.flags], stderr=log, env=self.env
            )
        try:
            self.url = wait_for(self._announced_url, "smolderd to start", timeout=120)
        except BaseException:
            self.stop(signal.SIGKILL)
            raise

    def _announced_url(self):
        assert self.process.poll() is None, f"smolderd exited: {self.log}"
        return announced_url(self.log)

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
