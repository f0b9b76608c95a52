"""Puts as much of ClickHouse's HTTP interface as Smolder uses in front of chDB, which is a current
ClickHouse engine with no server.

Usage: chdb_server.py LIBCHDB PORT, in a folder for its data.
"""

import contextlib
import ctypes
import email
import gzip
import http.server
import re
import sys
import threading
import urllib.parse
from pathlib import Path

POINTER = ctypes.c_void_p
SETTINGS = {
    "insert_distributed_sync",
    "skip_unavailable_shards",
    "max_partition_size_to_drop",
    "parallel_distributed_insert_select",
}


class Refusal(Exception):
    pass


class Engine:
    def __init__(self, path):
        self.library = ctypes.CDLL(path)
        self.lock = threading.Lock()
        self.session = None
        arguments = (ctypes.c_char_p * 2)(b"clickhouse", b"--path=data")
        self.connection = self.call("connect", ctypes.POINTER(POINTER), 2, arguments).contents
        # A server reads this from its config.
        for limit in re.findall(
            r"<max_partition_size_to_drop>(\d+)", Path("config.xml").read_text()
        ):
            self.run(f"SET max_partition_size_to_drop = {limit}")

    def call(self, name, result, *arguments):
        function = getattr(self.library, f"chdb_{name}")
        function.restype = result
        return function(*arguments)

    def run(self, sql):
        statement = sql.removesuffix(" FORMAT RowBinary")
        form = b"TabSeparated" if statement == sql else b"RowBinary"
        result = POINTER(self.call("query", POINTER, self.connection, statement.encode(), form))
        try:
            if error := self.call("result_error", ctypes.c_char_p, result):
                raise Refusal(error)
            length = self.call("result_length", ctypes.c_size_t, result)
            return ctypes.string_at(self.call("result_buffer", POINTER, result), length)
        finally:
            self.call("destroy_query_result", None, result)

    def insert(self, statement, rows):
        Path("rows").write_bytes(rows)
        return self.run(re.sub("FORMAT RowBinary$", r"FROM INFILE 'rows' \g<0>;", statement))

    def enter(self, params):
        settings = sorted(params.keys() & SETTINGS)
        wanted = [f"USE {params.get('database', 'default')}"]
        wanted += [f"SET {name} = {params[name]}" for name in settings]
        if wanted != self.session:
            for statement in wanted:
                self.run(statement)
            self.session = wanted

    def answer(self, params, headers, body):
        with self.lock, contextlib.ExitStack() as tables:
            self.enter(params)
            if "query" not in params:
                return self.run(body.decode())
            if headers["Content-Encoding"] == "gzip":
                return self.insert(params["query"], gzip.decompress(body))
            head = f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode()
            for part in email.message_from_bytes(head + body).get_payload():
                name = part.get_filename()
                self.run(f"CREATE TEMPORARY TABLE {name} ({params[f'{name}_structure']})")
                tables.callback(self.run, f"DROP TEMPORARY TABLE {name}")
                self.insert(f"INSERT INTO {name} FORMAT RowBinary", part.get_payload(decode=True))
            return self.run(params["query"])


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, b"Ok.\n")

    def do_POST(self):
        params = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(self.path).query))
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            self.reply(200, self.server.engine.answer(params, self.headers, body))
        except Refusal as refusal:
            self.reply(500, refusal.args[0])

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler)
    server.engine = Engine(sys.argv[1])
    server.serve_forever()
