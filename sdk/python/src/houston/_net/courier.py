"""Carries the writes of many turns in few requests."""

import asyncio
import functools
import logging
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable

from houston._engine.host import Wire
from houston._engine.replay import after_rest
from houston._net.gateway import Malformed
from houston._net.lease import RETRY_PAUSE, Lease
from houston._net.lines import Lines, Outcome, Request
from houston._threads import is_running, resolve, run_on, spawn

log = logging.getLogger("houston")

# A gateway's cost is mostly per request, so writes gather while this many are under way.
_IN_FLIGHT = 4
# A request that has taken this many seconds holds up no other writes, unless as many as _MAX_IN_FLIGHT are under way.
_SLOW = 0.025
_MAX_IN_FLIGHT = 8
_MAX_WRITES = 1000
# A request takes no further write once it has this many bytes. A write that has as many goes by itself.
_FULL = 256 << 10
# How long a write may wait for another to ride on if nobody awaits it, or for a loop that is blocked.
_LINGER = 0.05
# After this many rounds of the loop, a turn that was given a receipt or an assignment has made its next write.
ROUNDS = 4

_Batch = list[tuple[Lease, bytes]]
_Receipts = list[tuple[asyncio.Future[Wire], Wire]]


class Courier:
    """Any thread may post."""

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self._loop = asyncio.get_running_loop()
        self._lock = threading.Lock()
        self._due: deque[Lease] = deque()
        self._lingering: set[Lease] = set()
        # When each request that is under way began, oldest first. Writes that go by themselves do not count.
        self._in_flight: list[float] = []
        self._will_flush = self._will_sweep = False

    def post(self, lease: Lease, urgent: bool) -> None:
        with self._lock:
            if urgent:
                self._due.append(lease)
                self._lingering.discard(lease)
            else:
                self._lingering.add(lease)
            if not self._will_sweep:
                self._will_sweep = True
                spawn(self._sweep)
        if urgent and not self._will_flush and self._has_room():
            self._flush_soon(1)

    def _has_room(self) -> bool:
        began = self._in_flight.copy()
        return len(began) < _IN_FLIGHT or (len(began) < _MAX_IN_FLIGHT and time.monotonic() - began[-_IN_FLIGHT] > _SLOW)

    def _flush_soon(self, rounds: int) -> None:
        """The loop first lets other turns add their writes."""
        if not is_running(self._loop):
            self._flush()
        elif not self._will_flush:
            self._will_flush = True
            after_rest(self._loop, self._flush_on_loop, rounds)

    def _flush_on_loop(self) -> None:
        self._will_flush = False
        self._flush()

    def _sweep(self) -> None:
        """Send all that waits, from a thread, until nothing does."""
        while True:
            time.sleep(_LINGER)
            with self._lock:
                self._due += self._lingering
                self._lingering.clear()
            self._flush()
            with self._lock:
                if not self._due and not self._lingering:
                    self._will_sweep = False
                    return

    def _flush(self) -> None:
        while self._due:
            with self._lock:
                if not (self._has_room() and (batches := self._collect())):
                    return
                self._in_flight += [began := time.monotonic()] * len(batches)
            for batch in batches:
                self._lines.send(_request(batch, functools.partial(self._landed, began, batch)))

    def _collect(self) -> list[_Batch]:
        """Ends that are to be held go apart, so that their turns go on while the others wait for a disk."""
        stored: _Batch = []
        held: _Batch = []
        size = 0
        while self._due and size < _FULL and len(stored) + len(held) < _MAX_WRITES:
            lease = self._due.popleft()
            if (write := lease.take()) is None:
                continue
            if len(write) >= _FULL:
                self._send_alone(lease, write, 0)
            else:
                (held if lease.held else stored).append((lease, write))
                size += len(write)
        return [batch for batch in (stored, held) if batch]

    def _send_alone(self, lease: Lease, write: bytes, pause: float) -> None:
        def job() -> None:
            time.sleep(pause)
            self._lines.insist(_request([(lease, write)], functools.partial(self._settle, [(lease, write)])))

        spawn(job)

    def _landed(self, began: float, batch: _Batch, outcome: Outcome) -> None:
        with self._lock:
            self._in_flight.remove(began)
        self._settle(batch, outcome)
        if self._due or len(batch) > 1:
            self._flush_soon(ROUNDS)

    def _settle(self, batch: _Batch, answer: Outcome) -> None:
        if isinstance(answer, Malformed):
            return self._refused(batch, answer)
        receipts = (answer or {}).get("receipts") or [{"status": "STATUS_GONE" if answer is None else "STATUS_RETRY"}] * len(batch)
        # A step that runs on a thread may await its writes on a loop of its own.
        awaited: dict[asyncio.AbstractEventLoop, _Receipts] = defaultdict(list)
        for (lease, write), receipt in zip(batch, receipts, strict=True):
            match receipt.get("status"):
                case "STATUS_OK":
                    for future in lease.stored():
                        awaited[future.get_loop()].append((future, receipt))
                case "STATUS_GONE":
                    lease.lose()
                case _:
                    self._send_alone(lease, write, RETRY_PAUSE)
        for loop, futures in awaited.items():
            run_on(loop, _resolve_all, futures)

    def _refused(self, batch: _Batch, error: Malformed) -> None:
        """Find the write that is at fault, and fail only its turn."""
        if len(batch) > 1:
            for lease, write in batch:
                self._send_alone(lease, write, 0)
            return
        lease, write = batch[0]
        reason = f"the gateway, or a proxy before it, refused a write of {len(write):,} bytes: {error}"
        log.error("a turn failed: %s", reason)

        def conclude(outcome: Outcome) -> None:
            if isinstance(outcome, Malformed):
                log.error("the turn is left to another worker: %s", outcome)
            lease.lose()

        self._lines.send(_request([(lease, lease.failing_write(reason))], conclude))


def _request(batch: _Batch, conclude: Callable[[Outcome], None]) -> Request:
    body = b'{"writes":[%s]}' % b",".join([write for _, write in batch])
    return Request("Write", body, 10 + len(body) / 100_000, lambda: not all(lease.gone for lease, _ in batch), conclude)


def _resolve_all(futures: _Receipts) -> None:
    for future, receipt in futures:
        resolve(future, receipt)
