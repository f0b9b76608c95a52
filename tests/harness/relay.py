"""An HTTP relay to a test's own server, which can lose the acknowledgements of inserts."""

import contextlib
import http.server
import itertools
import threading


class Relay(http.server.ThreadingHTTPServer):
    """Passes requests on. While `losing`, one insert in seven then gets no reply."""

    def __init__(self, server, losing=True):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target = server
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.inserts = itertools.count()
        self.losing = losing
        self.lost = 0
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def answer(self, path, headers, body):
        return self.target.exchange("POST", path, headers, body)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        relay = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        headers = {name: value for name, value in self.headers.items() if "Content" in name}
        with contextlib.suppress(OSError):
            reply = relay.answer(self.path, headers, body)
            stored = reply.status == 200 and "INSERT" in self.path
            if stored and relay.losing and next(relay.inserts) % 7 == 6:
                relay.lost += 1
                return
            self.send_response(reply.status)
            self.send_header("Content-Length", str(len(reply.body)))
            self.end_headers()
            self.wfile.write(reply.body)

    def log_message(self, *_):
        pass
