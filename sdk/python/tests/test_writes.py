"""Ends that the runner holds, and requests that the event loop makes itself."""

import asyncio
import contextvars
import json
import queue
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
    """The answer to each write that an event loop has seen through."""
    answers, pull = [], Connection.pull

    def watched(connection):
        if (content := pull(connection)) and b"receipts" in content:
            answers.append(content)
        return content

    monkeypatch.setattr(Connection, "pull", watched)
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


def test_a_proxy_that_chunks_costs_no_repeated_write(pool, on_loop):
    seen = Counter()
    with running(ForwardProxy(pool.server.url, lambda _, body: seen.update([body]), chunked=True)) as proxy:
        count_to_ten(pool, proxy.url)
    assert on_loop and {count for body, count in seen.items() if b'"writes"' in body} == {1}


def test_slow_requests_hold_up_no_other_writes(pool):
    held, resume = queue.SimpleQueue(), threading.Event()

    def hold(method, body):
        if method == "Write" and b'"name":"slow"' in body:
            held.put(body)
            resume.wait(30)

    async def agent(turn):
        return await turn.step(turn.input, lambda: turn.input)

    with running(ForwardProxy(pool.server.url, hold)) as proxy, pool.served(agent, proxy.url):
        slow = []
        for _ in range(5):
            slow.append(pool.client.start(pool.name, "slow"))
            held.get(timeout=5)
        assert pool.client.wait(pool.client.start(pool.name, "quick"), timeout=5).result == "quick"
        resume.set()
        assert [pool.client.wait(mission, timeout=30).result for mission in slow] == ["slow"] * 5


@on_each_loop
def test_turns_that_go_on_together_write_together(pool, run):
    sizes, all_there = [], asyncio.Barrier(20)

    def count(method, body):
        if b'"start"' in body:
            sizes.append(len(json.loads(body)["writes"]))

    async def agent(turn):
        await all_there.wait()
        await turn.step("work", int)

    with running(ForwardProxy(pool.server.url, count)) as proxy, pool.served(agent, proxy.url, run):
        missions = [pool.client.start(pool.name, "go") for _ in range(20)]
        assert {pool.client.wait(mission, timeout=30).status for mission in missions} == {"completed"}
    # A sweep may come between them.
    assert sum(sizes) == 20 and len(sizes) <= 3


@on_each_loop
def test_a_turn_that_comes_while_the_loop_is_blocked_keeps_its_lease(pool, run):
    blocked, both_named = threading.Event(), threading.Event()

    def watch(method, body):
        if method == "Heartbeat" and len(json.loads(body)["leases"]) == 2:
            both_named.set()

    async def agent(turn):
        await turn.step("let the next poll go", int)
        if turn.input == "block":
            blocked.set()
            return both_named.wait(4)

    with running(ForwardProxy(pool.server.url, watch)) as proxy, pool.served(agent, proxy.url, run):
        pool.run("open connections")
        first = pool.client.start(pool.name, "block")
        assert blocked.wait(20)
        assert pool.run().status == "completed"
        assert pool.client.wait(first, timeout=30).result == "true"


def test_a_turn_inherits_no_context_from_an_earlier_one(pool):
    owner = contextvars.ContextVar("owner", default="nobody")

    async def agent(turn):
        found = owner.get()
        owner.set(turn.input)
        await turn.step("work", int)
        return found

    with pool.served(agent):
        assert {pool.run(str(number)).result for number in range(5)} == {"nobody"}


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
