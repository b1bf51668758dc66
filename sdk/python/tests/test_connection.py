"""An exchange that is begun without blocking, and finished from wherever that got."""

import http.client
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from houston._net.connection import Connection

HEAD = b"POST / HTTP/1.1\r\n"
SIZED = b"HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\n0\r\n\r\nab"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\n0\r\n\r\n\r\n2\r\nab\r\n0\r\n\r\n"
BODY = b"0\r\n\r\nab"


@pytest.fixture
def ends():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connection = Connection(http.client.HTTPConnection(*listener.getsockname()))
        with closing(connection), listener.accept()[0] as peer:
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            yield connection, peer


def begin(connection, body=b""):
    connection.never_block()
    connection.prepare(HEAD, body, 10)
    return connection.push()


def pull(connection):
    assert select.select([connection], [], [], 10)[0]
    return connection.pull()


@pytest.mark.parametrize("answer", [SIZED, CHUNKED], ids=["sized", "chunked"])
@pytest.mark.parametrize("taken_over", [False, True])
def test_an_answer_may_come_in_any_two_pieces(ends, answer, taken_over):
    connection, peer = ends
    for cut in range(1, len(answer)):
        assert begin(connection)
        peer.sendall(answer[:cut])
        assert pull(connection) is None
        peer.sendall(answer[cut:])
        assert connection.finish() == (200, BODY) if taken_over else pull(connection) == BODY
        assert connection.reusable


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (SIZED.replace(b"200", b"503"), 503),
        (SIZED.replace(b"OK", b"OK\r\nConnection: close"), 200),
        (CHUNKED.replace(b"\r\n2\r\n", b"\r\n2;extension\r\n"), 200),
        (CHUNKED[:-2] + b"Trailer: value\r\n\r\n", 200),
    ],
    ids=["refusal", "closing", "extension", "trailer"],
)
def test_an_unusual_answer_is_left_whole(ends, answer, status):
    connection, peer = ends
    assert begin(connection)
    peer.sendall(answer)
    with pytest.raises(ValueError):
        pull(connection)
    assert connection.finish() == (status, BODY)


def test_a_request_that_fills_the_socket_is_sent_once(ends):
    connection, peer = ends
    body = bytes(range(256)) * (1 << 17)
    assert not begin(connection, body)
    with ThreadPoolExecutor() as threads, peer.makefile("rb") as stream:
        finished = threads.submit(connection.finish)
        request = HEAD + b"Content-Length: %d\r\n\r\n" % len(body) + body
        whole = stream.read(len(request)) == request
        peer.sendall(SIZED)
        assert whole and finished.result() == (200, BODY)
