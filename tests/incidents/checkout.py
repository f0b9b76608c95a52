"""A WSGI service with a slow query: its table has no index on `sku`."""

import json
import os
import random

import psycopg2

database = psycopg2.connect(os.environ["DATABASE"])
database.autocommit = True


def load_cart(cursor):
    cursor.execute("SELECT sku FROM stock WHERE id = %s", [random.randrange(1, 1000)])
    return cursor.fetchone()[0]


def reserve_stock(cursor, sku):
    cursor.execute("SELECT sum(amount) FROM stock WHERE sku = %s", [sku])
    return cursor.fetchone()[0]


def app(_, start_response):
    with database.cursor() as cursor:
        left = reserve_stock(cursor, load_cart(cursor))
    start_response("200 OK", [])
    return [json.dumps({"left": left}).encode()]
