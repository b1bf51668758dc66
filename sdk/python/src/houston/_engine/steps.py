"""Runs a step's function, with its retries and its timeout."""

import asyncio
import contextvars
import inspect
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from houston._engine import failures
from houston._engine.encoding import dumps, to_plain, utf8_size
from houston._engine.host import Host, Wire
from houston._engine.replay import Call
from houston._errors import OutcomeUnknown
from houston._threads import in_thread

MAX_RESULT = 4 << 20


@dataclass(frozen=True, slots=True)
class Retry:
    """How a step that raises is tried again. `attempts` counts the first one too, and delays are in seconds.

    `on` is the classes of the errors to retry, or a function that says whether to retry one.
    """

    attempts: int = 3
    first_delay: float = 1.0
    factor: float = 2.0
    longest_delay: float = 60.0
    on: type[Exception] | tuple[type[Exception], ...] | Callable[[Exception], bool] = Exception

    def __post_init__(self) -> None:
        if not (self.attempts >= 1 and self.first_delay >= 0 and self.factor >= 1 and self.longest_delay >= 0):
            raise ValueError("a Retry needs at least 1 attempt, a factor of at least 1, and delays that are not negative")

    def _covers(self, error: BaseException) -> bool:
        if not isinstance(error, Exception) or isinstance(error, OutcomeUnknown):
            return False
        return isinstance(error, self.on) if isinstance(self.on, type | tuple) else self.on(error)


@dataclass(slots=True, eq=False)
class Step:
    """The step that is running. Its `key` is the same in each `attempt` and on every worker: pass it to outside services."""

    name: str
    key: str
    attempt: int
    _over: bool = field(default=False, repr=False)
    _draws: Iterator[int] = field(default_factory=itertools.count, repr=False)


running_step: contextvars.ContextVar[Step | None] = contextvars.ContextVar("houston.step", default=None)


def current_step() -> Step:
    """Return the step whose function is running, or raise LookupError."""
    if (step := running_step.get()) is None:
        raise LookupError("current_step() was called outside a step")
    return step


@dataclass(slots=True, eq=False)
class Work:
    """What a call of turn.step asks for, and how far that has come."""

    fn: Callable[..., Any]
    args: tuple[object, ...]
    shown: Callable[[], str]
    idempotent: bool
    retry: Retry
    timeout: float | None
    hidden: bool
    # The caller's, since a step that was held in a replay is begun by other code.
    context: contextvars.Context = field(default_factory=contextvars.copy_context)
    step: Step | None = None
    # The exception as it was raised, for its traceback.
    cause: BaseException | None = None
    stopped: bool = False

    def stop(self) -> None:
        self.stopped = True
        if self.step:
            self.step._over = True

    async def perform(self, host: Host, call: Call) -> Wire:
        """Make attempts until one counts, and return the body of the End record."""
        start = {"id": call.id, "name": call.name, **({"hidden": True} if self.hidden else {"args": self.shown()})}
        delay = self.retry.first_delay
        while True:
            call.starts += 1
            if self.idempotent and not host.holding:
                host.queue({"start": start})
            else:
                await host.store({"start": start})
            if self.stopped:
                raise asyncio.CancelledError
            host.attempting(call.name)
            try:
                value = await self._attempt(Step(call.name, call.id, call.starts))
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                if self.stopped:
                    raise asyncio.CancelledError from None
                self.cause = error
                if isinstance(error, asyncio.CancelledError):
                    return {"failure": failures.unknown(call.name, "was canceled from within")}
                if call.starts >= self.retry.attempts or not self.retry._covers(error):
                    return {"failure": failures.to_failure(error)}
            else:
                return {"result": _encode(call.name, value)}
            await host.back_off(min(delay, self.retry.longest_delay))
            delay *= self.retry.factor

    async def _attempt(self, step: Step) -> object:
        self.step = step
        running_step.set(step)
        try:
            if self.timeout is None:
                return await self._invoke()
            limit = asyncio.timeout(self.timeout)
            try:
                async with limit:
                    return await self._invoke()
            except Exception:
                if not limit.expired():
                    raise
            if self.idempotent:
                raise TimeoutError(f"the step {step.name!r} timed out after {self.timeout:g} s")
            raise OutcomeUnknown(failures.unknown(step.name, f"timed out after {self.timeout:g} s")["message"])
        finally:
            step._over = True

    async def _invoke(self) -> object:
        value = self.fn(*self.args) if inspect.iscoroutinefunction(self.fn) else await in_thread(self.fn, *self.args)
        return await value if inspect.isawaitable(value) else value


def _encode(step: str, value: object) -> str:
    try:
        result = dumps(to_plain(value))
    except Exception as error:
        raise TypeError(f"the step {step!r} ran, but its result cannot be stored as JSON: {error}") from error
    if (size := utf8_size(result)) > MAX_RESULT:
        raise ValueError(f"the step {step!r} ran, but its result of {size:,} bytes is over the limit of 4 MiB. Put large data in a file")
    return result
