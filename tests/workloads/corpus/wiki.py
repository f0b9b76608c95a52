"""A wiki on Tornado. Each request calls price(), which goes round ROUNDS times."""

import asyncio
import html
import os
import re
import time
from collections import Counter

import tornado.web

ROUNDS = int(os.environ["ROUNDS"])
WORDS = ["ember", "smoke", "*flame*", "ash", "<coal>", "spark", "[[kindling]]", "soot", "tinder"]
TEXTS = {f"page{i}": " ".join(WORDS[(i + j * j) % 9] for j in range(120)) for i in range(20)}
RATES = [i * 7919 % 251 for i in range(256)]
MARKUP = re.compile(r"\*(\w+)\*|\[\[(\w+)]]")


def price():
    total = 0
    for i in range(ROUNDS):
        total = (total * 33 + RATES[(total + i) & 255]) % 65521
    return total


def distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a):
        diagonal, row[0] = row[0], i + 1
        for j, y in enumerate(b):
            cost = min(row[j] + 1, row[j + 1] + 1, diagonal + (x != y))
            diagonal, row[j + 1] = row[j + 1], cost
    return row[-1]


def tag(found):
    return f"<b>{found[1]}</b>" if found[1] else f'<a href="/{found[2]}">{found[2]}</a>'


class Priced(tornado.web.RequestHandler):
    def prepare(self):
        self.set_header("Price", price())


class Index(Priced):
    def get(self):
        common = {name: Counter(text.split()).most_common(3) for name, text in TEXTS.items()}
        self.write({"at": time.ctime(), "pages": common})


class Search(Priced):
    def get(self):
        self.write({"nearest": sorted(TEXTS, key=lambda name: distance(name, "pgae12"))[:5]})


class Page(Priced):
    def get(self):
        for name in ("page1", "page2", "page3"):
            self.write(MARKUP.sub(tag, html.escape(TEXTS[name])))


async def main():
    routes = [("/list", Index), ("/search", Search), ("/page", Page)]
    app = tornado.web.Application(routes, compress_response=True)
    app.listen(int(os.environ["PORT"]), "127.0.0.1")
    await asyncio.Event().wait()


asyncio.run(main())
