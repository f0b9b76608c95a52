"""A WSGI service for gunicorn. Each path waits for 100 ms, in its own way."""

import concurrent.futures
import socket
import time

pricing = concurrent.futures.ThreadPoolExecutor(1)


def quote_price():
    pricing.submit(time.sleep, 0.1).result()


def back_off():
    socket.getaddrinfo("localhost", 80)  # under gevent, this starts its pool of threads
    time.sleep(0.1)


def add_up():
    until = time.thread_time() + 0.1
    while time.thread_time() < until:
        sum(range(1000))


ROUTES = {"/price": quote_price, "/retry": back_off, "/total": add_up}


def app(environ, start_response):
    ROUTES[environ["PATH_INFO"]]()
    start_response("200 OK", [("Content-Length", "0")])
    return []
