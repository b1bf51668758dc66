"""Lets a framework that runs code again, or side by side, tell apart the calls that such code makes on the turn."""

import contextvars
from collections.abc import Callable, Coroutine
from typing import Any, Protocol


class Enclosure(Protocol):
    def number(self, identity: object) -> object:
        """What tells this one from the others of its identity, and is the same when the code runs again."""

    async def call(self, kind: str, name: str, arguments: object, make: Callable[[object], Coroutine[Any, Any, Any]]) -> Any:
        """Give a step's or a wait's outcome. `make` makes the call, with the arguments that it is to be known by."""


enclosure: contextvars.ContextVar[Enclosure | None] = contextvars.ContextVar("houston.enclosure", default=None)
