"""A dependency. `GET /300` is answered after 300 ms, over TCP, TLS and a Unix socket.

Usage: stock.py FOLDER, which has cert.pem and key.pem. It prints its addresses as JSON. At the end
of its input it prints how many requests it served.
"""

import http.server
import json
import socketserver
import ssl
import sys
import threading
import time

served = []


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self):
        time.sleep(int(self.path[1:]) / 1000)
        served.append(self.path)
        self.send_response_only(200)
        self.send_header("Content-Length", "80")
        self.end_headers()
        self.wfile.write(b"." * 80)


def serve(server):
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = server.server_address
    return address if isinstance(address, str) else f"{address[0]}:{address[1]}"


def main(folder):
    socketserver.TCPServer.request_queue_size = 64
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{folder}/cert.pem", f"{folder}/key.pem")
    tcp, tls = (socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) for _ in range(2))
    tls.socket = context.wrap_socket(tls.socket, server_side=True, do_handshake_on_connect=False)
    unix = socketserver.ThreadingUnixStreamServer(f"{folder}/stock.sock", Handler)
    print(json.dumps({"tcp": serve(tcp), "tls": serve(tls), "unix": serve(unix)}), flush=True)
    sys.stdin.read()
    print(len(served))


main(sys.argv[1])
