"""Threads for blocking work.

A ThreadPoolExecutor would not do: its size is fixed, and a step that hangs would keep the process from ending.
"""

import asyncio
import contextlib
import contextvars
import os
import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_IDLE_SECONDS = 60


class _Threads:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._idle: dict[queue.SimpleQueue[Callable[[], object]], None] = {}

    def spawn(self, job: Callable[[], object]) -> None:
        try:
            inbox, _ = self._idle.popitem()
        except KeyError:
            inbox = queue.SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), name="houston", daemon=True).start()
        inbox.put(job)

    def _serve(self, inbox: queue.SimpleQueue[Callable[[], object]]) -> None:
        while True:
            try:
                job = inbox.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                if self._idle.pop(inbox, True) is None:
                    return
                continue  # A job is on its way.
            job()
            del job
            self._idle[inbox] = None


_threads = _Threads()
spawn = _threads.spawn
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_threads.forget)


def call_on(loop: asyncio.AbstractEventLoop, callback: Callable[..., object], *args: object) -> None:
    """Call back from any thread, unless the loop has closed."""
    with contextlib.suppress(RuntimeError):
        loop.call_soon_threadsafe(callback, *args)


def run_on(loop: asyncio.AbstractEventLoop, callback: Callable[..., object], *args: object) -> None:
    """Like call_on, but at once if the caller is on that loop."""
    if is_running(loop):
        callback(*args)
    else:
        call_on(loop, callback, *args)


def is_running(loop: asyncio.AbstractEventLoop) -> bool:
    """Whether the calling thread is the loop's."""
    try:
        return asyncio.get_running_loop() is loop
    except RuntimeError:
        return False


def resolve(future: asyncio.Future[T], value: T) -> None:
    if not future.done():
        future.set_result(value)


async def in_thread(fn: Callable[..., T], *args: object) -> T:
    """Call fn on a thread, with the caller's context variables."""
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    done: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

    def job() -> None:
        if done.cancelled():
            return
        try:
            call_on(loop, resolve, done, (context.run(fn, *args), None))
        except BaseException as error:
            call_on(loop, resolve, done, (None, error))

    spawn(job)
    value: T
    value, error = await done
    if error is not None:
        raise error
    return value
