"""Makes steps of the model calls and tool calls of one run of a framework."""

import asyncio
import contextvars
import hashlib
import weakref
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pydantic import ValidationError

from houston._engine.enclosure import enclosure
from houston._engine.encoding import fixed_form, outline
from houston._engine.steps import running_step
from houston._errors import OutcomeUnknown
from houston._frameworks.values import Invalid, pack, unpack
from houston._turn import Turn, _running_turn

# The name of a model's steps.
MODEL = "model"
# The words of houston's own model loop.
UNKNOWN = (
    "Outcome unknown: the call was started and then interrupted, so it may or may not have taken effect."
    " Find out which before you repeat it."
)
DENIED = "Denied: the user did not approve this call. It had no effect."

# Tools, or their names.
Tools = str | Iterable[object]
# The arguments of turn.usage.
Usage = tuple[int, int, int, str]

_runs: weakref.WeakKeyDictionary[Turn, Counter[str]] = weakref.WeakKeyDictionary()


class NotDurable(RuntimeError):
    """A framework was about to make a call that cannot be a step, so the call was not made."""


class Denied(Exception):
    """A person did not approve a tool's call."""


def digest(*parts: object) -> str:
    return hashlib.sha256(fixed_form(outline(parts)).encode()).hexdigest()[:32]


def in_step() -> bool:
    return running_step.get() is not None


def replayed() -> bool:
    """Whether this code belongs to a turn and to none of its steps, and so runs again in each replay."""
    return _running_turn.get(None) is not None and not in_step()


def roomy_executor() -> ThreadPoolExecutor:
    """Threads are made as they are needed. With few, the calls that a replay waits for could queue behind those that wait for it."""
    return ThreadPoolExecutor(1 << 16, "houston")


class Calls:
    """`identity` is what tells a call from all others, and is the same in each replay. Only its digest is kept.

    `task` names, in this process alone, the code that makes a call and that the framework may run again.
    """

    def __init__(self, turn: Turn, identity: object, approve: Tools, idempotent: Tools) -> None:
        if in_step():
            raise RuntimeError("an adapter makes steps, so it cannot run inside one. In a tool, call the other agent directly")
        self.turn = turn
        runs, key = _runs.setdefault(turn, Counter()), digest(identity)
        self.outer = enclosure.get()
        if self.outer is None:
            runs[key] += 1
        self.id = digest(turn._run.assignment["runId"], key, self.outer.number(key) if self.outer else runs[key])
        self._approve, self._idempotent = _names(approve), _names(idempotent)
        self._counts: Counter[object] = Counter()
        self._made: dict[object, asyncio.Task[Any]] = {}
        # The calls with effects, by their task and name: all that were made, and those not made again since the rewind.
        self._effects: defaultdict[tuple[str, str], set[object]] = defaultdict(set)
        self._owed: defaultdict[tuple[str, str], set[object]] = defaultdict(set)
        self._unknown: set[str] = set()

    def rewind(self) -> None:
        """The framework is about to run some code again, whose calls are to give what they gave before."""
        self._counts.clear()
        self._owed = defaultdict(set, {source: set(slots) for source, slots in self._effects.items()})

    def needs_approval(self, tool: str) -> bool:
        return _folded(tool) in self._approve

    async def model(
        self, identity: object, ask: Callable[[], Awaitable[tuple[Any, list[Usage]]]], *, has_effects: bool, task: str = ""
    ) -> Any:
        """`ask` gives the answer as JSON. A call has effects if the provider runs the user's tools in it."""
        key = digest(self.id, identity)

        async def step(_: str) -> Any:
            return await ask()

        async def call() -> Any:
            answer, usages = await self._step(key, MODEL, step, idempotent=not has_effects, hidden=True)
            # In the step, a crash before its end would report it twice.
            for usage in usages:
                await self.turn.usage(*usage)
            return answer

        return await self.once(self.next_slot(task, key), call, (task, MODEL) if has_effects else None)

    async def tool(
        self, name: str, identity: object, call: Callable[[str], Coroutine[Any, Any, Any]], *, request: object = None, task: str = ""
    ) -> Any:
        """`call` is given the key for `perform`. The calls for one `request` of a model share a result, unless the tool is idempotent."""
        key = digest(self.id, name, identity)
        source = None if _folded(name) in self._idempotent else (task, name)
        if request is None or source is None:
            return unpack(await self.once(self.next_slot(task, key), lambda: call(key), source))
        shared = task, key, request
        failures = self._counts[shared]
        try:
            return unpack(await self.once((shared, failures), lambda: call(key), source))
        except Exception:
            self._counts[shared] = failures + 1
            raise

    async def perform(self, key: str, name: str, args: Mapping[str, object], fn: Callable[[], Awaitable[object]]) -> Any:
        """Run a tool as a step, and return its packed result."""

        async def step(_: str) -> Any:
            try:
                value = await fn()
            except ValidationError as error:
                raise Invalid.of(error) from error
            try:
                return pack(value)
            except (TypeError, ValueError) as error:
                raise TypeError(f"the tool {name!r} ran, but its result cannot be stored as JSON: {error}") from error

        try:
            return await self._step(key, name, step, idempotent=_folded(name) in self._idempotent, show=args)
        except Invalid as error:
            raise error.original() from None

    async def approval(self, key: str, name: str, args: Mapping[str, object]) -> None:
        """Raise Denied if the tool needs an approval and does not get it."""
        if self.needs_approval(name) and key not in self._unknown and (denial := await self.denial(name, args)):
            raise Denied(denial)

    async def denial(self, name: str, args: Mapping[str, object]) -> str | None:
        """Ask for an approval. If it is denied, return what to tell the model."""
        if await self.turn.approve(name, outline(args)):
            return None
        return "\n".join([DENIED, *(f"The user said: {words}" for words in await self.turn.messages())])

    def next_slot(self, task: str, key: str) -> tuple[str, str, int]:
        self._counts[task, key] += 1
        return task, key, self._counts[task, key]

    async def once(self, slot: object, call: Callable[[], Coroutine[Any, Any, Any]], source: tuple[str, str] | None) -> Any:
        """Make a slot's call, or give its earlier outcome. One that has effects has a `source`: its task and its name."""
        made = self._made.get(slot)
        if source:
            if made is None and self._owed[source]:
                raise NotDurable(
                    f"a node ran again after interrupt(), and did not call {source[1]!r} as it had before, which would repeat its effect."
                    " Give that the same arguments each time, or call it after interrupt() or in a node of its own"
                )
            self._owed[source].discard(slot)
            self._effects[source].add(slot)
        if made is None or made.cancelled():
            context = contextvars.copy_context()
            context.run(enclosure.set, self.outer)
            made = self._made[slot] = asyncio.create_task(call(), context=context)
        return await made

    async def _step(self, key: str, name: str, fn: Callable[[str], Awaitable[Any]], *, idempotent: bool, **options: Any) -> Any:
        # To the engine a framework's retry is a new step, which it would run.
        if key in self._unknown:
            raise OutcomeUnknown(f"the step {name!r} was cut short, and may or may not have had its effect")
        try:
            return await self.turn.step(name, fn, key, idempotent=idempotent, **options)
        except (OutcomeUnknown, asyncio.CancelledError):
            if not idempotent:
                self._unknown.add(key)
            raise


def _names(tools: Tools) -> set[str]:
    names = [
        tool if isinstance(tool, str) else getattr(tool, "name", None) or getattr(tool, "__name__", None)
        for tool in ([tools] if isinstance(tools, str) else tools)
    ]
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"approve and idempotent take a list of tools or of their names, not {tools!r}")
    return {_folded(str(name)) for name in names}


def _folded(name: str) -> str:
    return name.strip().casefold()
