import asyncio
import threading
from contextlib import contextmanager

import pytest

from houston import Client, Worker


async def clerk(turn):
    """Does what its input names."""
    await turn.text("Before. ")
    match turn.input:
        case "approve":
            return f"approved: {await turn.approve('refund', {'amount': 10})}"
        case "ask":
            return await turn.ask("Which order?")
        case "signal":
            payload = await turn.wait_for_signal("a/b.c")
            await turn.text("After.")
            return payload
        case "fail":
            raise ValueError("no such order")
    await turn.files.write("out/sizes.txt", str([len(await file.read()) for file in turn.attachments]))
    await turn.usage(input_tokens=3, output_tokens=4)
    return await turn.step("count", lambda text: {"length": len(text)}, turn.input)


@contextmanager
def _clerks(server):
    worker = Worker(server.url, server.cli("worker", "token", "--pool", "clerks")["token"], drain_timeout=0)
    worker.agent("clerks")(clerk)
    thread = threading.Thread(target=lambda: asyncio.run(worker.serve()), daemon=True)
    thread.start()
    try:
        yield server.cli("agent", "create", "--name", "Clerk", "--worker", "clerks", "--concurrency", "9")["id"]
    finally:
        worker.stop()
        thread.join()


@pytest.fixture
def clerks():
    """Gives a server an agent that a worker runs, for as long as its context lasts."""
    return _clerks


@pytest.fixture(scope="session")
def agent(server):
    with _clerks(server) as id:
        yield id


@pytest.fixture
def echo(server, request):
    return server.cli("agent", "create", "--name", request.node.name, "--program", "echo", "--when-busy", "queue")["id"]


@pytest.fixture
def client(server):
    with Client(server.url, server.api_key, account_token=server.account_token) as client:
        yield client
