import asyncio
import runpy
from contextlib import contextmanager

import pytest

from houston.client import NewAttachment
from pools import Pool, serving
from server import SDK


@pytest.fixture
def example(server, monkeypatch):
    def load(name, *flags):
        pool = Pool.create(server, name, *flags)
        for variable, value in {"URL": server.url, "WORKER_TOKEN": pool.token, "API_KEY": server.api_key}.items():
            monkeypatch.setenv(f"HOUSTON_{variable}", value)
        return pool, runpy.run_path(SDK / "examples" / f"{name}.py")

    return load


@contextmanager
def running(loaded):
    pool, module = loaded
    with serving(module["worker"]), pool.client:
        yield pool


def test_steps(example):
    with running(example("steps")) as pool:
        assert pool.run("tea cake").result == "Charged 10.50"


def test_streaming(example):
    with running(example("streaming")) as pool:
        mission = pool.client.wait(pool.client.send(pool.run("hello"), "one two"))
    assert mission.result == "(2 earlier messages) two one"


def test_people(example):
    with running(example("people")) as pool:
        asking = pool.client.wait(pool.client.answer(pool.run("Hello"), "ada"))
        assert pool.client.wait(pool.client.decline(asking, input="Too short.")).result == "Not sent. Too short."


def test_waiting(example):
    with running(example("waiting")) as pool:
        mission = pool.client.start("waiting", "go")
        assert pool.client.wait(pool.client.signal(mission, "paid", {"amount": 40})).result == "Received 40"


def test_delegation(example):
    with running(example("delegation", "--delegate", "Echo")) as pool:
        assert pool.run("hello").result == '["hello"]'


def test_files(example):
    with running(example("files")) as pool:
        results = [pool.run(scope="ada", attachments=[NewAttachment("a.txt", b"one two")]).result for _ in range(2)]
    assert results == ['{"words":2}', '{"words":4}']


def test_embedded(example, capsys):
    asyncio.run(example("embedded")[1]["main"]())
    assert capsys.readouterr().out.split()[-1] == "done"
