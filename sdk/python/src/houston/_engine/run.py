"""One assignment of a run: from the function's beginning to its result, its suspension or its release."""

import asyncio
import json
import logging
import threading
from collections.abc import Awaitable, Callable, Generator
from typing import Any, NoReturn

from houston._engine import failures
from houston._engine.enclosure import enclosure
from houston._engine.encoding import dumps, fixed_form, to_plain, utf8_size
from houston._engine.host import Host, Wire, read_list
from houston._engine.replay import Call, Replay, after_rest, changed
from houston._engine.steps import Work, running_step
from houston._threads import resolve

log = logging.getLogger("houston")

MAX_OUTPUT = 16 << 20
# How long the function has to make other calls before it is suspended.
_MOMENT = 0.01
# Code that goes on after this many cancellations catches them in a loop, and is left waiting for ever.
_MAX_REFUSALS = 1000


class Run:
    def __init__(self, assignment: Wire, host: Host) -> None:
        self.assignment, self.host = assignment, host
        self.loop = asyncio.get_running_loop()
        self.error: BaseException | None = None
        self._ending: asyncio.Future[Wire | None] = self.loop.create_future()
        self._replay = Replay(self.loop, assignment.get("runId", ""), self._review, self._changed)
        self._main: asyncio.Task[None] | None = None
        # What the function came to. It is written once its steps have ended.
        self._verdict: Wire | None = None
        self._running: dict[Call, tuple[Work, asyncio.Task[None], float]] = {}
        self._unstored_ends = 0
        self._waits: dict[str, Wire] = {}
        self._draining = self._held_back = False
        self._moment: asyncio.TimerHandle | None = None
        self._reviews = self._refusals = self._outputs = 0
        self._output_lock = threading.Lock()

    async def execute(self, function: Callable[[], Awaitable[object]]) -> None:
        """Return once the last write is stored, or the lease is gone."""
        try:
            if not self._ending.done():
                self._main = self.loop.create_task(self._invoke(function))
            if then := await self._ending:
                await self.host.store(then=then)
        finally:
            self.abandon()

    def drain(self) -> None:
        """Start no more steps, and release the run when those that are running have ended."""
        self._draining = True
        self._review()

    def abandon(self) -> None:
        """The lease is gone, so nothing more is written."""
        self.end(None)

    def end(self, then: Wire | None) -> None:
        """Stop the function. Nothing that it does from now on has an effect on the run."""
        resolve(self._ending, then)
        if self._main:
            self._main.cancel()
            self._main = None
        for work, task, _ in self._running.values():
            work.stop()
            task.cancel()
        self._running.clear()
        self._replay.close()

    async def step(self, name: str, arguments: object, work: Work) -> Any:
        try:
            return await self._call("step", name, arguments, lambda call: self._begin(call, work))
        except Exception as error:
            raise error from work.cause

    async def wait(self, name: str, wait: Wire, arguments: object) -> Any:
        def begin(call: Call) -> None:
            if not call.outcome.done():
                self._waits[call.id] = {"id": call.id, **wait}

        return await self._call(next(iter(wait)), name, arguments, begin)

    def output(self, entry: Wire) -> Awaitable[None]:
        """Store an output, from any thread. A thread with no event loop waits here for room, and all others await the result."""
        step = running_step.get()
        with self._output_lock:
            refused = self._ending.done() or (step._over if step else self._verdict is not None)
            if not refused:
                if step:
                    entry["step"] = step.key
                else:
                    self._outputs += 1
                    entry["output"] = self._outputs
                if step or self._outputs > self.assignment.get("outputs", 0):
                    self.host.queue(entry)
        if not refused and not self.host.crowded:
            return _Pending(None)
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            if refused:
                raise asyncio.CancelledError from None
            asyncio.run(self._room())
            return _Pending(None)
        return _Pending(self.refuse if refused else self._room)

    async def _room(self) -> None:
        await self.host.store()

    async def refuse(self) -> NoReturn:
        self._refusals += 1
        await (asyncio.sleep(0) if self._refusals <= _MAX_REFUSALS else asyncio.Future())
        raise asyncio.CancelledError

    async def _invoke(self, function: Callable[[], Awaitable[object]]) -> None:
        running_step.set(None)
        try:
            self._replay.begin(await self._journal())
            verdict = {"result": _as_result(await function())}
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            if self._ending.done():
                return
            log.error("mission %s failed", self.assignment.get("missionId"), exc_info=error)
            self.error, verdict = error, {"error": failures.describe(error)}
        if self._ending.done():
            return
        if (missed := self._replay.missed()) is not None:
            return self._changed(changed(missed, f"raised {verdict['error']}" if self.error else "returned"))
        self._verdict = verdict
        self._review()

    async def _journal(self) -> list[Wire]:
        journal: list[Wire] = self.assignment.pop("journal", [])
        if len(journal) < self.assignment.get("journalLength", 0):
            journal += await read_list(self.host, "journal", "journal", len(journal))
        return journal

    def _changed(self, message: str) -> None:
        log.error("mission %s failed: %s", self.assignment.get("missionId"), message)
        self.end({"error": message})

    async def _call(self, kind: str, name: str, arguments: object, begin: Callable[[Call], None]) -> Any:
        if step := running_step.get():
            raise RuntimeError(f"{name!r} was called inside the step {step.name!r}, but a step cannot contain a step or a wait")
        if asyncio.get_running_loop() is not self.loop:
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._call(kind, name, arguments, begin), self.loop))
        if (around := enclosure.get()) and name != "turn.messages":  # That one keeps its own count of what it has given.
            return await around.call(kind, name, arguments, lambda known_by: self._call(kind, name, known_by, begin))
        if self._ending.done() or self._verdict:
            await self.refuse()
        call = self._replay.call(kind, name, fixed_form(arguments), begin)
        self._review()
        try:
            end = await call.outcome
        except asyncio.CancelledError:
            self._canceled(call)
            raise
        if "failure" in end:
            raise failures.to_error(end["failure"])
        return json.loads(end.get("result") or "null")

    def _begin(self, call: Call, work: Work) -> None:
        if call.outcome.done():
            if call.starts:
                self._store_end(call, {"failure": failures.canceled(call.name, 0)})
        elif call.starts and not work.idempotent:
            self._store_end(call, {"failure": failures.unknown(call.name, "was cut short")})
        elif self._draining or self._verdict:
            self._held_back = True
        else:
            self._running[call] = work, self.loop.create_task(self._perform(call, work), context=work.context), self.loop.time()

    async def _perform(self, call: Call, work: Work) -> None:
        try:
            end = await work.perform(self.host, call)
        except Exception as error:
            end = {"failure": failures.to_failure(error)}
        # When a program's loop shuts down it cancels every task, and that is no outcome of the step's.
        if not self._ending.done() and call in self._running:
            del self._running[call]
            self._store_end(call, end)

    def _canceled(self, call: Call) -> None:
        if self._ending.done():
            return
        self._waits.pop(call.id, None)
        if running := self._running.pop(call, None):
            work, task, began = running
            work.stop()
            task.cancel()
            if call.starts:
                self._store_end(call, {"failure": failures.canceled(call.name, self.loop.time() - began)})
        self._replay.advance()

    def _store_end(self, call: Call, body: Wire) -> None:
        end = {"id": call.id, **body}

        def stored(receipt: asyncio.Future[Wire]) -> None:
            if not receipt.cancelled() and not self._ending.done():
                self._unstored_ends -= 1
                self._replay.stored(end)
                self._review()

        self._unstored_ends += 1
        with self._output_lock:  # No output of the step's thread may follow its end.
            self.host.store({"end": end}, hold=True).add_done_callback(stored)

    def _review(self) -> None:
        """End the assignment, now or in a moment, if nothing is left to do in it."""
        self._reviews += 1
        if self._moment:
            self._moment.cancel()
            self._moment = None
        if self._running or self._unstored_ends or self._ending.done():
            return
        if self._verdict:
            self.end(self._verdict)
        elif self._draining or (self._waits and self._replay.used_up):
            reviews = self._reviews
            self._moment = self.loop.call_later(_MOMENT, after_rest, self.loop, lambda: self._leave(reviews))

    def _leave(self, reviews: int) -> None:
        if reviews == self._reviews:
            suspends = self._waits and self._replay.used_up and not self._held_back
            self.end({"suspend": {"waits": list(self._waits.values())}} if suspends else {"release": {}})


class _Pending:
    """Unlike a coroutine, this need not be awaited."""

    def __init__(self, wait: Callable[[], Awaitable[None]] | None) -> None:
        self._wait = wait

    def __await__(self) -> Generator[Any, None, None]:
        if self._wait:
            yield from self._wait().__await__()


def _as_result(value: object) -> str:
    try:
        result = "" if value is None else value if isinstance(value, str) else dumps(to_plain(value))
    except (TypeError, ValueError) as error:
        raise TypeError(f"the agent's result cannot be stored as JSON: {error}") from None
    if (size := utf8_size(result)) > MAX_OUTPUT:
        raise ValueError(f"the agent's result of {size:,} bytes is over the limit of 16 MiB")
    return result
