"""Pools on the real server, and workers for them."""

import asyncio
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from houston import Client, Worker
from server import Server, bare_env


@dataclass
class Pool:
    """A pool, and an agent of the same name that runs on it."""

    server: Server
    name: str
    token: str
    client: Client

    @classmethod
    def create(cls, server: Server, name: str, *flags: str) -> "Pool":
        server.cli("agent", "create", "--name", name, "--worker", name, "--concurrency", "64", *flags)
        return cls(server, name, server.cli("worker", "token", "--pool", name)["token"], Client(server.url, server.api_key))

    def run(self, input: str = "go", **options):
        return self.client.wait(self.client.start(self.name, input, **options), timeout=30)

    def env(self, home: Path, **more: str) -> dict[str, str]:
        return bare_env(home, HOUSTON_URL=self.server.url, HOUSTON_WORKER_TOKEN=self.token, HOUSTON_API_KEY=self.server.api_key, **more)

    @contextmanager
    def served(self, agent, url: str | None = None, run=asyncio.run) -> Iterator[Worker]:
        worker = Worker(url or self.server.url, self.token)
        worker.agent(self.name)(agent)
        with serving(worker, run):
            yield worker


@contextmanager
def serving(worker: Worker, run=asyncio.run) -> Iterator[None]:
    thread = threading.Thread(target=lambda: run(worker.serve()), daemon=True)
    thread.start()
    try:
        yield
    finally:
        worker.stop()
        thread.join(10)
    assert not thread.is_alive(), "the worker did not drain"


@contextmanager
def process(*command: object, **options) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen([str(part) for part in command], stdout=subprocess.PIPE, text=True, **options) as running:
        try:
            yield running
        finally:
            running.kill()
