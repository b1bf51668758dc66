"""Ends that the runner holds, and writes that the event loop sends itself."""

import asyncio
import json
import sys
import threading
from collections import Counter
from contextlib import ExitStack

import pytest
import uvloop

from houston import current_turn
from houston._net.connection import Connection
from pools import Pool, process
from proxies import ForwardProxy, running
from server import SDK, serve

on_each_loop = pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])


@pytest.fixture
def on_loop(monkeypatch):
    """The answer to each write that an event loop has sent. It is empty if the write had to be sent again."""
    answers, exchange_on = [], Connection.exchange_on

    def watched(connection, loop, head, body, done):
        exchange_on(connection, loop, head, body, lambda content: (answers.append(content), done(content)))

    monkeypatch.setattr(Connection, "exchange_on", watched)
    return answers


def count_to_ten(pool, url, run=asyncio.run):
    runs = Counter()

    async def count(number):
        runs[number] += 1
        if number % 2:  # An end that follows text is not held.
            await current_turn().text(str(number))

    async def agent(turn):
        for number in range(10):
            await turn.step("count", count, number)

    with pool.served(agent, url, run):
        mission = pool.run()
    frames = list(pool.client.events(mission))
    assert (mission.status, runs) == ("completed", Counter(range(10)))
    assert "".join(frame.data for frame in frames if frame.type == "text") == "13579"
    assert [frame.type for frame in frames if frame.type.startswith("tool_")] == ["tool_start", "tool_end"] * 10


@on_each_loop
@pytest.mark.parametrize("tls", [False, True])
def test_the_loop_sends_a_lone_write(pool, private_ca, monkeypatch, on_loop, run, tls):
    monkeypatch.setenv("SSL_CERT_FILE", private_ca[1])
    count_to_ten(pool, private_ca[0] if tls else pool.server.url, run)
    assert any(on_loop)


def answer_of(content: bytes, length: int | None = None) -> bytes:
    return b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (length or len(content), content)


@pytest.mark.parametrize(
    "spoiled",
    [b"", answer_of(b'{"rec', 40), answer_of(b"<html>"), answer_of(b'"ok"'), answer_of(b"null"), b"HTTP/1.1 502 Bad Gateway\r\n\r\n"],
    ids=["dropped", "cut", "page", "string", "null", "502"],
)
def test_a_write_whose_answer_is_spoiled_is_stored_once(pool, spoiled):
    seen = Counter()

    def spoil(method, body):
        seen[body] += 1
        # The loop's try, and the first one of a thread.
        return spoiled if method == "Write" and json.loads(body)["writes"][0]["number"] in (6, 9) and seen[body] <= 2 else None

    with running(ForwardProxy(pool.server.url)) as proxy:
        proxy.spoil = spoil
        count_to_ten(pool, proxy.url)
    assert sum(count == 3 for body, count in seen.items() if b'"writes"' in body) == 2


def test_a_proxy_that_chunks_costs_one_repeated_write(pool, on_loop):
    with running(ForwardProxy(pool.server.url, chunked=True)) as proxy:
        count_to_ten(pool, proxy.url)
    assert on_loop == [b""]


@on_each_loop
def test_a_blocked_loop_does_not_hold_up_the_writes_behind_its_own(pool, on_loop, run):
    seen = threading.Event()

    async def block():
        await current_turn().text("behind")
        return seen.wait(5)

    async def agent(turn):
        await turn.step("open a connection", int)
        await asyncio.sleep(0.2)  # Its end is held no longer, so the idempotent step begins at once.
        return await asyncio.gather(turn.step("on the loop", int), turn.step("block", block, idempotent=True))

    with pool.served(agent, run=run):
        mission = pool.client.start(pool.name, "go")
        next(frame for frame in pool.client.events(mission) if frame.type == "text")
        seen.set()
        assert pool.client.wait(mission, timeout=30).result == "[0,true]"
    assert on_loop


DYING = """
import houston, os, sys
worker = houston.Worker()

@worker.agent(sys.argv[1])
async def pay(turn):
    await turn.step("pay", str.upper, "paid")
    os.kill(os.getpid(), 9)

worker.run()
"""


def test_a_result_outlasts_a_worker_that_dies_on_getting_it(pool, tmp_path):
    mission = pool.client.start(pool.name, "go")
    with process(sys.executable, "-c", DYING, pool.name, env=pool.env(tmp_path, PYTHONPATH=str(SDK / "src"))) as worker:
        assert worker.wait(20) == -9
    assert next(frame for frame in pool.client.events(mission) if frame.type == "tool_end").data.content == '"PAID"'


def test_a_result_outlasts_a_runner_that_dies_holding_it(tmp_path):
    ran, killed = [], threading.Event()

    async def agent(turn):
        await turn.step("pay", lambda: ran.append("pay"))
        if not killed.is_set():
            first.process.kill()
            first.process.wait()
            killed.set()
        await turn.step("log", lambda: ran.append("log"), idempotent=True)
        await turn.sleep(0)
        return "done"

    with serve(tmp_path) as first, ExitStack() as later:
        pool = Pool.create(first, "held")
        with pool.client, pool.served(agent):
            mission = pool.client.start(pool.name, "go")
            assert killed.wait(20)
            later.enter_context(serve(tmp_path, listen=first.url.removeprefix("http://")))
            assert pool.client.wait(mission, timeout=30).result == "done"
    assert ran == ["pay", "log"]
