"""Requests on the event loop, against a peer that the test plays."""

import asyncio
import select
import socket
import struct
import threading
from contextlib import closing, contextmanager

import pytest
import uvloop

from houston._net import courier
from houston._net.gateway import Gateway
from houston._net.lease import Lease
from houston._net.lines import Lines, Request
from houston._threads import call_on

on_each_loop = pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])


@contextmanager
def connected():
    """A gateway's client with one idle connection, and the other end of that."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        gateway = Gateway([f"http://127.0.0.1:{listener.getsockname()[1]}"], "token", pytest.fail)
        gateway.keep(gateway.route, gateway.route.connect(10))
        with closing(gateway), listener.accept()[0] as peer:
            listener.close()
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            peer.settimeout(10)
            yield gateway, peer


@on_each_loop
def test_a_reset_in_the_middle_of_an_answer_is_noticed_at_once(run):
    async def main(gateway, peer):
        loop, connection = asyncio.get_running_loop(), gateway.route.idle[0]
        outcome = loop.create_future()
        with closing(Lines(gateway)) as lines:
            lines.send(Request("Poll", b"{}", 30, lambda: False, lambda answer: call_on(loop, outcome.set_result, answer)))
            assert peer.recv(4096)
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{")
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            peer.close()
            reset = select.poll()
            reset.register(connection, select.POLLHUP)
            assert reset.poll(10_000)
            assert await asyncio.wait_for(outcome, 5) is None

    with connected() as ends:
        run(main(*ends))


@on_each_loop
def test_closing_with_writes_unanswered_leaves_no_thread_at_work(run, monkeypatch):
    closed, swept, sweep = threading.Event(), threading.Event(), courier.Courier._sweep

    def sweep_once_closed(self):
        closed.wait(10)
        sweep(self)
        swept.set()

    monkeypatch.setattr(courier.Courier, "_sweep", sweep_once_closed)
    monkeypatch.setattr(courier, "_IN_FLIGHT", 1)
    monkeypatch.setattr(courier, "_MAX_IN_FLIGHT", 1)

    async def main(gateway, peer):
        with closing(Lines(gateway)) as lines:
            post = courier.Courier(lines).post
            under_way = Lease("first", gateway, post).store({"text": "sent"})
            assert await asyncio.to_thread(peer.recv, 4096)
            waiting = Lease("second", gateway, post).store({"text": "waits for room"})
        closed.set()
        assert await asyncio.to_thread(swept.wait, 5)
        await asyncio.wait([under_way, waiting], timeout=5)
        assert under_way.cancelled() and waiting.cancelled()

    with connected() as ends:
        run(main(*ends))
