"""Proxies on loopback. Each leads to one address only."""

import contextlib
import http.client
import selectors
import socket
import socketserver
import ssl
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class ForwardProxy(ThreadingHTTPServer):
    """`interfere` gets each request's method of the service and its body, and may give a status to answer with.

    `spoil` gets the same once the gateway has answered, and may give the bytes to send in place of that answer before hanging up.
    """

    def __init__(self, target: str, interfere: Callable[[str, bytes], int | None] = lambda method, body: None, chunked: bool = False):
        super().__init__(("127.0.0.1", 0), _Forward)
        self.target, self.interfere, self.chunked = ("127.0.0.1", urlsplit(target).port), interfere, chunked
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.spoil: Callable[[str, bytes], bytes | None] = lambda method, body: None
        self.seen: set[tuple[str, str, str | None]] = set()

    def handle_error(self, request, client_address):
        """Workers hang up their polls."""


class _Forward(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # An answer goes in one piece, as a gateway's does.

    def do_CONNECT(self):
        self.server.seen.add(("CONNECT", self.path, self.headers["Proxy-Authorization"]))
        with socket.create_connection(self.server.target) as upstream:
            self.send_response(200)
            self.end_headers()
            self.wfile.flush()
            _splice(self.connection, upstream)
        self.close_connection = True

    def do_POST(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"]))
        self.server.seen.add(("POST", url.netloc, self.headers["Proxy-Authorization"]))
        method = url.path.rpartition("/")[2]
        if status := self.server.interfere(method, body):
            return self.send_error(status)
        with contextlib.closing(http.client.HTTPConnection(*self.server.target)) as upstream:
            upstream.request("POST", url.path, body, {name: self.headers[name] for name in ("Authorization", "Content-Type")})
            with selectors.DefaultSelector() as either:
                either.register(upstream.sock, selectors.EVENT_READ)
                either.register(self.connection, selectors.EVENT_READ)
                if either.select()[0][0].fileobj is self.connection:
                    raise ConnectionAbortedError
            response = upstream.getresponse()
            content = response.read()
        if (spoiled := self.server.spoil(method, body)) is not None:
            self.close_connection = True
            return self.wfile.write(spoiled)
        self.send_response(response.status)
        self.send_header(*(("Transfer-Encoding", "chunked") if self.server.chunked else ("Content-Length", str(len(content)))))
        self.end_headers()
        self.wfile.write(b"%x\r\n%s\r\n0\r\n\r\n" % (len(content), content) if self.server.chunked else content)

    def log_message(self, *_):
        pass


class TLSFront(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target: str, context: ssl.SSLContext):
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.target, self.context = ("127.0.0.1", urlsplit(target).port), context
        self.url = f"https://127.0.0.1:{self.server_address[1]}"

    def finish_request(self, request, client_address):
        with (
            contextlib.suppress(OSError),
            self.context.wrap_socket(request, server_side=True) as secure,
            socket.create_connection(self.target) as upstream,
        ):
            _splice(secure, upstream)


def _splice(one: socket.socket, other: socket.socket) -> None:
    with selectors.DefaultSelector() as either:
        either.register(one, selectors.EVENT_READ, other)
        either.register(other, selectors.EVENT_READ, one)
        while data := (ready := either.select()[0][0]).fileobj.recv(1 << 16):
            ready.data.sendall(data)


@contextlib.contextmanager
def running(server: socketserver.TCPServer) -> Iterator:
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
