"""A WSGI service. Its second release sets INDENT, which makes `json` leave its fast encoder."""

import html
import json
import re
from decimal import Decimal

INDENT = None
ROWS = [f"{n},item <{n}> of kind {n % 7},{n * 7919 % 1000}" for n in range(300)]
ROW = re.compile(r"(\d+),(.*),(\d+)")


def parse_order(rows):
    return [ROW.match(row).groups() for row in rows]


def add_tax(cents):
    return str((Decimal(cents) * Decimal("1.19")).quantize(Decimal("0.01")))


def price_items(items):
    return [{"id": int(n), "name": name, "price": add_tax(cents)} for n, name, cents in items]


def escape_names(items):
    for item in items:
        item["name"] = html.escape(item["name"])


def render(items):
    return json.dumps({"items": items}, indent=INDENT).encode()


def app(_, start_response):
    items = price_items(parse_order(ROWS))
    escape_names(items)
    start_response("200 OK", [("Content-Type", "application/json")])
    return [render(items)]
