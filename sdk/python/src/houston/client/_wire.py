"""All that differs between the two clients.

The logic is written once, as coroutines. Over a BlockingWire they never suspend, so they need no event loop.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, closing
from typing import Any, Protocol, TypeVar, cast

import httpx

T = TypeVar("T")


class Wire(Protocol):
    @property
    def http(self) -> httpx.Client | httpx.AsyncClient: ...
    async def send(self, request: httpx.Request, stream: bool) -> httpx.Response: ...
    async def read(self, response: httpx.Response) -> None: ...
    def lines(self, response: httpx.Response) -> AbstractAsyncContextManager[AsyncIterator[str]]: ...
    async def pause(self, seconds: float) -> None: ...
    async def close(self) -> None: ...


# Streams and waits each hold a connection, and must not keep other calls waiting for one.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=100)


class AsyncWire:
    def __init__(self, http: httpx.AsyncClient | None) -> None:
        self.http, self._borrowed = http or httpx.AsyncClient(limits=_LIMITS), http is not None

    async def send(self, request: httpx.Request, stream: bool) -> httpx.Response:
        return await self.http.send(request, stream=stream)

    async def read(self, response: httpx.Response) -> None:
        await response.aread()

    @asynccontextmanager
    async def lines(self, response: httpx.Response) -> AsyncIterator[AsyncIterator[str]]:
        async with aclosing(response):
            yield response.aiter_lines()

    async def pause(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def close(self) -> None:
        if not self._borrowed:
            await self.http.aclose()


class BlockingWire:
    def __init__(self, http: httpx.Client | None) -> None:
        self.http, self._borrowed = http or httpx.Client(limits=_LIMITS), http is not None

    async def send(self, request: httpx.Request, stream: bool) -> httpx.Response:
        return self.http.send(request, stream=stream)

    async def read(self, response: httpx.Response) -> None:
        response.read()

    @asynccontextmanager
    async def lines(self, response: httpx.Response) -> AsyncIterator[AsyncIterator[str]]:
        async def each() -> AsyncIterator[str]:
            for line in response.iter_lines():
                yield line

        with closing(response):
            yield each()

    async def pause(self, seconds: float) -> None:
        time.sleep(seconds)

    async def close(self) -> None:
        if not self._borrowed:
            self.http.close()


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that never suspends."""
    try:
        coroutine.send(None)
    except StopIteration as done:
        return cast(T, done.value)
    raise RuntimeError("a blocking call was suspended")
