"""One shop behind two of the standard library's servers, on loopback. Prints its port.

shop_server.py threaded | asyncio
shop_server.py load PORT            keeps six connections busy
"""

import asyncio
import difflib
import email
import gzip
import html
import http.client
import http.server
import itertools
import json
import statistics
import sys
import textwrap
import threading
import tomllib
from fractions import Fraction
from urllib.parse import parse_qs, urlsplit

WORDS = ["oak", "steel", "linen", "table", "lamp", "chair", "small", "folding", "garden", "desk"]
PRODUCTS = [
    {"id": i, "name": " ".join(words), "cents": 499 + i * 37 % 9000}
    for i, words in enumerate(itertools.permutations(WORDS, 3))
]
CATALOG = "\n".join(
    f'[[product]]\nname = "{p["name"]}"\ncents = {p["cents"]}' for p in PRODUCTS[:200]
)
TARGETS = ["/search?q=smal+oak+tabel", "/export", "/page", "/cart", "/import"]


def search(query):
    names = [product["name"] for product in PRODUCTS[:300]]
    return "\n".join(difflib.get_close_matches(query["q"][0], names, cutoff=0.5))


def export(_):
    return json.dumps(PRODUCTS, indent=2)


def page(_):
    return "".join(
        f"<p>{html.escape(textwrap.fill(product['name'] * 8, 40))}</p>" for product in PRODUCTS[:90]
    )


def cart(_):
    prices = [Fraction(product["cents"], 100) * Fraction(119, 100) for product in PRODUCTS]
    return f"{sum(prices)} {statistics.mean(prices)}"


def load_catalog(_):
    return str(len(tomllib.loads(CATALOG)["product"]))


ROUTES = {"/search": search, "/export": export, "/page": page, "/cart": cart}
ROUTES["/import"] = load_catalog


def respond(target):
    url = urlsplit(target)
    return gzip.compress(ROUTES[url.path](parse_qs(url.query)).encode(), 1)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = respond(self.path)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def serve_with_threads():
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()


async def converse(reader, writer):
    while request := await reader.readline():
        email.message_from_bytes(await reader.readuntil(b"\r\n\r\n"))
        body = respond(request.split()[1].decode())
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        await writer.drain()
    writer.close()


async def serve_with_asyncio():
    server = await asyncio.start_server(converse, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


def browse(port):
    while True:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        for target in TARGETS * 4:
            connection.request("GET", target)
            connection.getresponse().read()
        connection.close()


if __name__ == "__main__":
    if sys.argv[1] == "threaded":
        serve_with_threads()
    elif sys.argv[1] == "asyncio":
        asyncio.run(serve_with_asyncio())
    else:
        for _ in range(6):
            threading.Thread(target=browse, args=[int(sys.argv[2])]).start()
