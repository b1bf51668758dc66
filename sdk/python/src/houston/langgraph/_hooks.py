"""Wraps the public methods that every call of a chat model or a tool goes through.

LangChain's middleware reaches only the agents of create_agent, and its callbacks cannot answer in a model's place.
Outside a turn, and inside a step, the methods do what they did before.
"""

import asyncio
import concurrent.futures
import functools
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.tools import BaseTool

from houston._frameworks.calls import NotDurable, in_step, replayed
from houston._threads import in_thread
from houston.langgraph import _models, _tools
from houston.langgraph._graph import GraphRun, running_graph

# A method's arguments by name, with `self`.
Arguments = dict[str, Any]
Durable = Callable[[GraphRun, Arguments, Callable[[Arguments], Awaitable[Any]]], Coroutine[Any, Any, Any]]
# Is given the arguments of a call that is part of a step, and returns those to make it with.
Nested = Callable[[GraphRun, Arguments], Arguments]


def install() -> None:
    _wrap(BaseChatModel, "generate", _models.generate, _models.nested)
    _wrap(BaseTool, "run", _tools.run, _tools.nested)
    _wrap_streams()


def _wrap(cls: type, name: str, durable: Durable, nested: Nested) -> None:
    plain, asynchronous = getattr(cls, name), getattr(cls, f"a{name}")

    @functools.wraps(plain)
    def call(*args: Any, **kwargs: Any) -> Any:
        if (run := _run_of(args[0])) is None:
            return plain(*args, **kwargs)
        arguments = _by_name(plain, args, kwargs)
        if in_step():
            return plain(**nested(run, arguments))
        if asyncio._get_running_loop() is run.loop:
            raise NotDurable(f"async code called {args[0].get_name()} with invoke or stream, which blocks the turn. Await ainvoke there")
        step = durable(run, arguments, lambda given: in_thread(functools.partial(plain, **given)))
        try:
            return asyncio.run_coroutine_threadsafe(step, run.loop).result()
        except concurrent.futures.CancelledError:
            raise asyncio.CancelledError from None  # That one passes `except Exception`.

    @functools.wraps(asynchronous)
    async def acall(*args: Any, **kwargs: Any) -> Any:
        if (run := _run_of(args[0])) is None:
            return await asynchronous(*args, **kwargs)
        arguments = _by_name(asynchronous, args, kwargs)
        if in_step():
            return await asynchronous(**nested(run, arguments))
        step = durable(run, arguments, lambda given: asynchronous(**given))
        if asyncio.get_running_loop() is run.loop:
            return await step
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(step, run.loop))

    setattr(cls, name, call)
    setattr(cls, f"a{name}", acall)


def _wrap_streams() -> None:
    """A step gives its answer whole, so a node that streams gets one chunk. The turn still gets the text as it comes."""
    plain, asynchronous = BaseChatModel.stream, BaseChatModel.astream

    @functools.wraps(plain)
    def stream(self: BaseChatModel, *args: Any, **kwargs: Any) -> Iterator[AIMessageChunk]:
        if replayed():
            yield _chunk(self.invoke(*args, **kwargs))
        else:
            yield from plain(self, *args, **kwargs)

    async def whole(self: BaseChatModel, *args: Any, **kwargs: Any) -> AsyncIterator[AIMessageChunk]:
        yield _chunk(await self.ainvoke(*args, **kwargs))

    @functools.wraps(asynchronous)
    def astream(self: BaseChatModel, *args: Any, **kwargs: Any) -> AsyncIterator[AIMessageChunk]:
        return whole(self, *args, **kwargs) if replayed() else asynchronous(self, *args, **kwargs)

    BaseChatModel.stream, BaseChatModel.astream = stream, astream  # type: ignore[method-assign]


def _chunk(message: AIMessage) -> AIMessageChunk:
    return AIMessageChunk(**{name: value for name, value in message if name not in ("type", "chunk_position")}, chunk_position="last")


def _run_of(callee: BaseChatModel | BaseTool) -> GraphRun | None:
    run = running_graph.get()
    if run is None and replayed():
        raise NotDurable(
            f"{callee.get_name()} was called outside a step, and each replay would call it again."
            " Run its graph with houston.langgraph.run, or call it in turn.step"
        )
    return run


def _by_name(method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
    return dict(zip(_parameters(method), args, strict=False)) | kwargs


@functools.cache
def _parameters(method: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(method).parameters)
