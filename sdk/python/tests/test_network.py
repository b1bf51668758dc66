import asyncio
import base64
import json
import logging
import queue
import socket
import threading
from logging.handlers import QueueHandler

import pytest

from houston import current_turn
from proxies import ForwardProxy, running

CREDENTIALS = "Basic " + base64.b64encode(b"ada:p@ss").decode()


async def echo(turn):
    large = await turn.step("large", lambda: "é" * 100_000)
    await turn.sleep(0)
    return f"{turn.input} {len(large)}"


@pytest.mark.parametrize("chunked", [False, True])
def test_through_a_plain_proxy(pool, monkeypatch, chunked):
    with running(ForwardProxy(pool.server.url, chunked=chunked)) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("http://", "ada:p%40ss@"))
        with pool.served(echo):
            assert pool.run("hi").result == "hi 100000"
    assert proxy.seen == {("POST", pool.server.url.removeprefix("http://"), CREDENTIALS)}


def test_through_a_tunnel_to_tls(pool, monkeypatch, private_ca):
    url, ca = private_ca
    with running(ForwardProxy(url)) as proxy:
        monkeypatch.setenv("https_proxy", proxy.url.replace("//", "//ada:p%40ss@"))
        monkeypatch.setenv("SSL_CERT_FILE", ca)
        with pool.served(echo, url):
            assert pool.run("hi").result == "hi 100000"
    assert proxy.seen == {("CONNECT", url.removeprefix("https://"), CREDENTIALS)}


def test_an_unknown_ca_is_named(pool, private_ca, monkeypatch):
    records = queue.SimpleQueue()
    monkeypatch.setattr(logging.getLogger("houston"), "handlers", [QueueHandler(records)])
    with pool.served(echo, private_ca[0]):
        while (record := records.get(timeout=10)).levelno < logging.WARNING:
            pass
    assert "certificate verify failed" in record.getMessage()


def test_no_proxy_and_a_dead_first_url(pool, monkeypatch):
    with running(ForwardProxy(pool.server.url)) as proxy, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", "localhost, 127.0.0.1")
        with pool.served(echo, f"http://127.0.0.1:{deaf.getsockname()[1]}, {pool.server.url}/"):
            assert pool.run("hi").result == "hi 100000"
    assert not proxy.seen


def test_a_proxys_own_refusals_stop_nothing(pool):
    statuses = {"Poll": [403, 407], "Write": [401, 502, 400]}
    with running(ForwardProxy(pool.server.url, lambda method, _: (statuses.get(method) or [None]).pop())) as proxy:  # noqa: SIM117
        with pool.served(echo, proxy.url):
            assert pool.run("hi").result == "hi 100000"
    assert statuses == {"Poll": [], "Write": []}


def test_a_write_that_a_proxy_finds_too_large_fails_only_its_turn(pool):
    async def agent(turn):
        return len(await turn.step("make", lambda: "x" * int(turn.input)))

    with running(ForwardProxy(pool.server.url, lambda _, body: 413 if len(body) > 5000 else None)) as proxy:
        missions = [pool.client.start(pool.name, size) for size in ("3000", "9000", "3000")]
        with pool.served(agent, proxy.url):
            first, large, last = (pool.client.wait(mission, timeout=30) for mission in missions)
    assert first.result == last.result == "3000"
    assert "a proxy before it, refused a write of 9," in large.error


def test_the_writes_of_many_turns_share_requests(pool):
    sizes, all_there = [], asyncio.Barrier(20)

    def count(method, body):
        sizes.append(len(json.loads(body).get("writes", ())))

    async def agent(turn):
        await all_there.wait()
        return await turn.step("double", lambda: turn.input * 2)

    with running(ForwardProxy(pool.server.url, count)) as proxy, pool.served(agent, proxy.url):
        missions = [pool.client.start(pool.name, str(number)) for number in range(20)]
        assert [pool.client.wait(mission, timeout=30).result for mission in missions] == [str(number) * 2 for number in range(20)]
    assert sum(sizes) == 60 and max(sizes) >= 5


@pytest.mark.parametrize("plain", [False, True])
def test_text_waits_while_the_gateway_does(pool, plain):
    said, held, resume = [], threading.Event(), threading.Event()

    def hold(method, body):
        if method == "Write" and b'"text"' in body:
            held.set()
            resume.wait(20)

    def talk():
        for _ in range(2000):
            said.append(current_turn().text("x" * 1000))

    async def talk_async():
        for _ in range(2000):
            said.append(await current_turn().text("x" * 1000))

    async def agent(turn):
        await turn.step("talk", talk if plain else talk_async, idempotent=True)

    with running(ForwardProxy(pool.server.url, hold)) as proxy, pool.served(agent, proxy.url):
        mission = pool.client.start(pool.name, "go")
        assert held.wait(20)
        # A round trip gives the step the time to run ahead, if it can.
        assert pool.client.get(mission).active and len(said) < 1200
        resume.set()
        text = "".join(frame.data for frame in pool.client.events(mission, after=0) if frame.type == "text")
    assert text == "x" * 2_000_000
