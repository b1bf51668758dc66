"""A kept-alive HTTP/1.1 connection.

http.client opens it, with TLS and through a proxy, and reads any answer that is out of the ordinary.
Its handling of headers would be a third of a worker's processor time, so the ordinary exchange does without it.
"""

import contextlib
import http.client
import io
import re
import socket
import ssl
import time
from typing import Any

_READ = 64 << 10
# An answer that is there is still read after the deadline, as in a process that was paused.
_LAST_CHANCE = 0.1
_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)\r\n")


class Connection:
    """`prepare` a request, and `finish` it. In between, `push` and `pull` get as far as they can without blocking."""

    def __init__(self, opener: http.client.HTTPConnection) -> None:
        try:
            opener.connect()
        except BaseException:
            opener.close()
            raise
        self._socket: socket.socket = opener.sock
        self._unsent = self._received = b""
        self.deadline = 0.0
        self.reusable = True

    def fileno(self) -> int:
        return self._socket.fileno()

    def never_block(self) -> None:
        """This lasts until `finish`."""
        self._socket.setblocking(False)

    def prepare(self, head: bytes, body: bytes, timeout: float) -> None:
        """Take a request whose head lacks only its length."""
        self._unsent, self._received = b"%sContent-Length: %d\r\n\r\n%s" % (head, len(body), body), b""
        self.deadline = time.monotonic() + timeout

    def push(self) -> bool:
        """Return whether all of the request is sent."""
        try:
            while self._unsent:
                self._unsent = self._unsent[self._socket.send(self._unsent) :]
        except OSError:
            return False
        return True

    def pull(self) -> bytes | None:
        """Return the body of an ordinary answer, or None if more is to come. An OSError or a ValueError leaves it to `finish`."""
        # uvloop calls back only once for a socket that was reset, so a part of an answer must not hide the error behind it.
        while True:
            try:
                more = self._socket.recv(_READ)
            except (BlockingIOError, ssl.SSLWantReadError):
                return None
            self._received += more
            if (content := _ordinary(self._received)) is not None:
                return content
            if not more or len(self._received) >= _READ:
                raise ValueError("the answer is cut short, or long")

    def finish(self) -> tuple[int, bytes]:
        """Return the answer's status and body."""
        self._socket.settimeout(max(self.deadline - time.monotonic(), _LAST_CHANCE))
        unsent, received, self._unsent, self._received = self._unsent, self._received, b"", b""
        try:
            if unsent:
                self._socket.sendall(unsent)
        except ConnectionError:
            self.reusable = False  # A refusal of a large body can come before all of it is sent.
        received = received or self._socket.recv(_READ)
        with contextlib.suppress(ValueError):
            if (content := _ordinary(received)) is not None:
                return 200, content
        with http.client.HTTPResponse(_Rewound(received, self._socket), method="POST") as response:  # type: ignore[arg-type]
            response.begin()
            self.reusable &= not response.will_close
            return response.status, response.read()

    def hang_up(self) -> None:
        """Close our half only, so that an answer which is on its way still arrives."""
        self.reusable = False
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self._socket, socket.SHUT_WR)  # An SSLSocket's own would stop decrypting.

    def close(self) -> None:
        self._socket.close()


def _ordinary(received: bytes) -> bytes | None:
    """The body, or None if more is to come. It raises ValueError unless the status is 200 and the connection stays open."""
    headers, ended, content = received.partition(b"\r\n\r\n")
    if not ended:
        return None
    headers = headers.lower() + b"\r\n"
    if headers.startswith(b"http/1.1 200 ") and b"close" not in headers:
        if b"\r\ntransfer-encoding: chunked\r\n" in headers:
            return _unchunked(content)
        if (length := _LENGTH.search(headers)) and (missing := int(length[1]) - len(content)) >= 0:
            return None if missing else content
    raise ValueError("the answer is out of the ordinary")


def _unchunked(rest: bytes) -> bytes | None:
    chunks = []
    while rest != b"0\r\n\r\n":
        line, ended, rest = rest.partition(b"\r\n")
        if not ended or len(rest) < (size := int(line, 16)) + 2:
            return None
        if size <= 0:
            raise ValueError("the answer goes on after its last chunk")
        chunks.append(rest[:size])
        rest = rest[size + 2 :]
    return b"".join(chunks)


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
