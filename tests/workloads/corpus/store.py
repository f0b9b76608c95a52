"""A shop in Flask. Each request calls price(), which goes round ROUNDS times."""

import os
import re

import flask

ROUNDS = int(os.environ["ROUNDS"])
ITEMS = [
    {"id": i, "name": f"item {i} of kind {i % 7}", "cents": i * 7919 % 1000} for i in range(300)
]
WANTED = re.compile(r"[1-4]\d? of kind [0-3]")

app = flask.Flask(__name__)
PAGE = app.jinja_env.from_string("{% for i in items %}<li>{{ i.name }}: {{ i.cents }}{% endfor %}")


def price():
    total = 0
    for i in range(ROUNDS):
        total = (total * 31 + i) % 1000003
    return total


@app.after_request
def add_price(response):
    response.headers["Price"] = str(price())
    return response


@app.get("/list")
def list_items():
    return ITEMS


@app.get("/search")
def search():
    return sorted((i for i in ITEMS if WANTED.search(i["name"])), key=lambda i: i["cents"])


@app.get("/page")
def page():
    return PAGE.render(items=ITEMS[:60])
