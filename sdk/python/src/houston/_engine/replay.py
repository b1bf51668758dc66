"""Gives calls their outcomes in the order of the journal. See "Replay" in docs/reference/worker-protocol.md."""

import asyncio
import hashlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from houston._engine import failures
from houston._engine.host import Wire

PATIENCE = 2.0
PATIENCE_WITH_BRANCHES = 30.0
# Patience runs out in ticks, so that time in which other code blocks the event loop hardly counts.
_TICK = 0.1
# asyncio cannot say when a turn's tasks have all come to rest. Each level of gather takes two rounds of its loop.
_ROUNDS = 16


@dataclass(slots=True, eq=False)
class Call:
    id: str
    name: str
    # Gives the End record. It is canceled once the function no longer waits for that.
    outcome: asyncio.Future[Wire]
    # Does the call's work, once the journal is known not to have its end.
    begin: Callable[["Call"], None]
    starts: int = 0


class Replay:
    """Ends that are stored now pass through here too, so that the function meets them just as it will in a replay."""

    def __init__(
        self, loop: asyncio.AbstractEventLoop, run_id: str, on_idle: Callable[[], None], on_changed: Callable[[str], None]
    ) -> None:
        self._loop = loop
        self._run_id = run_id
        self._records: deque[Wire] = deque()
        self._left = 0
        self._patience = PATIENCE
        self._on_idle, self._on_changed = on_idle, on_changed
        self._counts: dict[bytes, int] = {}
        self._open: dict[str, Call] = {}
        self._task: asyncio.Task[object] | None = None
        # Whether another task than the function's own has made a call.
        self._branched = False
        # Whether the function has run on as far as it can since it was last given an outcome.
        self._rested = False
        self._resting = self._closed = False
        self._watch: asyncio.TimerHandle | None = None

    def begin(self, journal: list[Wire]) -> None:
        """The function's own task calls this."""
        self._task = asyncio.current_task(self._loop)
        self._records += journal
        self._left = len(journal)
        if _overlaps(journal):
            self._patience = PATIENCE_WITH_BRANCHES

    @property
    def used_up(self) -> bool:
        return not self._records

    def call(self, kind: str, name: str, arguments: str, begin: Callable[[Call], None]) -> Call:
        same = hashlib.sha256(f"{self._run_id}\0{kind}\0{name}\0{arguments}\0".encode(errors="backslashreplace"))
        key = same.digest()
        before = self._counts.get(key, 0)
        self._counts[key] = before + 1
        same.update(b"%d" % before)
        call = Call(same.hexdigest()[:32], name, self._loop.create_future(), begin)
        self._branched |= asyncio.current_task(self._loop) is not self._task
        self._open[call.id] = call
        if self._left:
            self.advance()
        else:
            begin(call)
        return call

    def stored(self, end: Wire) -> None:
        self._records.append({"end": end})
        self.advance()

    def close(self) -> None:
        self._closed = True
        self._unwatch()
        self._records.clear()
        for call in self._open.values():
            call.outcome.cancel()
        self._open.clear()
        # These lead back here, and would leave all of the turn to the collector of cycles.
        self._task, self._on_idle, self._on_changed = None, _ignore, _ignore

    def missed(self) -> str | None:
        """The name of a call in the journal that the function has not made."""
        starts = (record["start"] for record in self._records if "start" in record)
        return next((start.get("name", "") for start in starts if start["id"] not in self._open), None)

    def advance(self) -> None:
        while self._records and not self._resting and self._pass(self._records[0]):
            self._records.popleft()
            self._unwatch()
            if self._left:
                self._left -= 1
                if not self._left:
                    for call in list(self._open.values()):
                        call.begin(call)
        if not self._records:
            self._on_idle()

    def _pass(self, record: Wire) -> bool:
        end = record.get("end")
        call = self._open.get((end or record["start"])["id"])
        if call is None:
            self._keep_watch(self._patience, self._give_up)
            return False
        if end is None:
            call.starts += 1
            return True
        if not call.outcome.done():
            if "failure" in end and (after := failures.canceled_after(end["failure"])) is not None:
                # The function will cancel it again, as when asyncio.timeout did, and must then take the same way.
                self._keep_watch(after + PATIENCE, lambda: self._deliver_anyway(call, end))
                return False
            # A function with no branches has rested while its step was being stored.
            if not self._rested and (self._left or self._branched):
                self._resting = True
                after_rest(self._loop, self._wake)
                return False
            self._rested = False
            call.outcome.set_result(end)
        del self._open[call.id]
        return True

    def _wake(self) -> None:
        self._resting, self._rested = False, True
        self.advance()

    def _deliver_anyway(self, call: Call, end: Wire) -> None:
        self._rested = False
        call.outcome.set_result(end)
        self.advance()

    def _keep_watch(self, seconds: float, expire: Callable[[], None]) -> None:
        def tick(left: float) -> None:
            self._watch = None
            if any(not call.outcome.done() for call in self._open.values()):
                left -= _TICK
                if left <= 0:
                    return expire()
            self._watch = self._loop.call_later(_TICK, tick, left)

        if self._watch is None and not self._closed:
            self._watch = self._loop.call_later(_TICK, tick, seconds)

    def _unwatch(self) -> None:
        if self._watch is not None:
            self._watch.cancel()
            self._watch = None

    def _give_up(self) -> None:
        expected = self._records[0].get("start", {}).get("name", "")
        held = [call for call in self._open.values() if not call.outcome.done()]
        got = next((call for call in held if not call.starts), held[0])
        self._on_changed(changed(expected, f"called {got.name!r}" + (" with other arguments" if got.name == expected else "")))


def changed(expected: str, instead: str) -> str:
    return (
        f"the agent's code has changed under this turn: it called {expected!r} here before, and has now {instead}."
        " Whatever can differ between runs, such as the time, must be read in a step"
    )


def after_rest(loop: asyncio.AbstractEventLoop, callback: Callable[[], None], rounds: int = _ROUNDS) -> None:
    """Call back once the tasks that can run on have done so."""
    if rounds:
        loop.call_soon(after_rest, loop, callback, rounds - 1)
    else:
        callback()


def _ignore(*_: object) -> None:
    pass


def _overlaps(journal: list[Wire]) -> bool:
    current = None
    for record in journal:
        started = record["start"]["id"] if "start" in record else None
        if started and current not in (None, started):
            return True
        current = started
    return False
