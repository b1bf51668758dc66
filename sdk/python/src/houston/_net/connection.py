"""A kept-alive HTTP/1.1 connection.

http.client opens it, with TLS and through a proxy, and reads any answer that is out of the ordinary.
Its handling of headers would be a third of a worker's processor time, so the ordinary exchange does without it.
"""

import asyncio
import contextlib
import http.client
import io
import re
import socket
import ssl
from collections.abc import Callable
from typing import Any

_READ = 64 << 10
_SOON = 1.0
_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)\r\n")


class Connection:
    def __init__(self, opener: http.client.HTTPConnection) -> None:
        try:
            opener.connect()
        except BaseException:
            opener.close()
            raise
        self._socket: socket.socket = opener.sock
        self.reusable = True

    def exchange(self, head: bytes, body: bytes, timeout: float) -> tuple[int, bytes]:
        """Send a request whose head lacks only its length, and return the answer's status and body."""
        self._socket.settimeout(timeout)
        try:
            self._socket.sendall(_request(head, body))
        except ConnectionError:
            self.reusable = False  # A refusal of a large body can come before all of it is sent.
        first = self._socket.recv(_READ)
        if content := _ordinary(first):
            return 200, content
        with http.client.HTTPResponse(_Rewound(first, self._socket), method="POST") as response:  # type: ignore[arg-type]
            response.begin()
            self.reusable &= not response.will_close
            return response.status, response.read()

    def exchange_on(self, loop: asyncio.AbstractEventLoop, head: bytes, body: bytes, done: Callable[[bytes], None]) -> None:
        """Make one try that never blocks. `done` gets the body of an ordinary answer that comes soon, or else nothing."""
        descriptor = self._socket.fileno()

        def finish(content: bytes) -> None:
            loop.remove_reader(descriptor)
            timer.cancel()
            done(content)

        def receive() -> None:
            try:
                content = _ordinary(self._socket.recv(_READ))
            except (BlockingIOError, ssl.SSLWantReadError):
                return
            except OSError:
                content = b""
            finish(content)

        self._socket.settimeout(0)
        try:
            self._socket.sendall(_request(head, body))
        except OSError:
            loop.call_soon(done, b"")
            return
        timer = loop.call_later(_SOON, finish, b"")
        loop.add_reader(descriptor, receive)

    def hang_up(self) -> None:
        """Close our half only, so that an answer which is on its way still arrives."""
        self.reusable = False
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self._socket, socket.SHUT_WR)  # An SSLSocket's own would stop decrypting.

    def close(self) -> None:
        self._socket.close()


def _request(head: bytes, body: bytes) -> bytes:
    return b"%sContent-Length: %d\r\n\r\n%s" % (head, len(body), body)


def _ordinary(received: bytes) -> bytes:
    """The body of a whole answer with status 200 that leaves its connection open, or else nothing."""
    headers, _, content = received.partition(b"\r\n\r\n")
    headers = headers.lower() + b"\r\n"
    length = _LENGTH.search(headers)
    whole = headers.startswith(b"http/1.1 200 ") and length and len(content) == int(length[1]) and b"close" not in headers
    return content if whole else b""


class _Rewound(io.RawIOBase):
    """A socket, with what was read from it put back."""

    def __init__(self, first: bytes, rest: socket.socket) -> None:
        self._first, self._rest = io.BytesIO(first), rest

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._first.readinto(buffer) or self._rest.recv_into(buffer)
