"""Carries the writes of many turns in few requests."""

import asyncio
import logging
import threading
import time
from collections import defaultdict, deque

from houston._engine.host import Wire
from houston._net.gateway import Gateway, Malformed
from houston._net.lease import RETRY_PAUSE, Lease
from houston._threads import call_on, resolve, spawn

log = logging.getLogger("houston")

_IN_FLIGHT = 4
_MAX_WRITES = 1000
# A request takes no further write once it has this many bytes. A write that has as many goes by itself.
_FULL = 256 << 10
# How long entries that nobody awaits may wait for a write to ride on.
_LINGER = 0.05

# A socket takes this many bytes without blocking.
_SMALL = 8 << 10
# A loop that has not read a write's answer after this many seconds may be blocked.
_OVERDUE = 0.25

_Batch = list[tuple[Lease, bytes]]
_Awaited = dict[asyncio.AbstractEventLoop, list[tuple[asyncio.Future[Wire], Wire]]]


class Courier:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._lock = threading.Lock()
        self._due: deque[Lease] = deque()
        self._lingering: set[Lease] | None = None
        self._senders = 0
        # A sender has been called, and will take all that is due by the time it runs.
        self._called = False
        self._on_loop = False
        # The write that is on the loop, and since when. Whoever pops it settles it.
        self._unread: dict[Lease, tuple[bytes, float]] = {}

    def post(self, lease: Lease, urgent: bool) -> None:
        with self._lock:
            if urgent:
                self._due.append(lease)
                if self._lingering:
                    self._lingering.discard(lease)
                if not self._called and self._senders < _IN_FLIGHT:
                    self._called = True
                    self._senders += 1
                    spawn(self._send)
            elif self._lingering is None:
                self._lingering = {lease}
                spawn(self._linger)
            else:
                self._lingering.add(lease)

    def post_now(self, lease: Lease) -> None:
        """Post from the running loop. With nothing else under way the loop sends it, since two hops between threads cost as much again."""
        if self._senders or self._on_loop:
            return self.post(lease, True)
        if (write := lease.take()) is None:
            return
        loop = asyncio.get_running_loop()

        def done(answer: Wire | None) -> None:
            self._on_loop = False
            if self._unread.pop(lease, None) is None:
                return
            if answer is None:
                self._send_alone(lease, write, 0)
            else:
                # The write may also carry what a step's own loop awaits, on its thread.
                for awaiting, futures in self._settle([(lease, write)], answer).items():
                    if awaiting is loop:
                        _resolve_all(futures)
                    else:
                        call_on(awaiting, _resolve_all, futures)

        self._on_loop = len(write) <= _SMALL and self._gateway.try_on(loop, b'{"writes":[%s]}' % write, done)
        if self._on_loop:
            self._unread[lease] = write, time.monotonic()
        else:
            self._send_alone(lease, write, 0)

    def relieve_loop(self) -> None:
        """Take over a write that is overdue on the loop, since all that its lease has yet to store waits behind it."""
        for lease, (_, since) in self._unread.copy().items():
            if time.monotonic() - since > _OVERDUE and (taken := self._unread.pop(lease, None)):
                self._send_alone(lease, taken[0], 0)

    def _linger(self) -> None:
        time.sleep(_LINGER)
        with self._lock:
            leases, self._lingering = self._lingering or set(), None
        for lease in leases:
            self.post(lease, True)

    def _send(self) -> None:
        while batch := self._collect():
            self._deliver(batch)

    def _collect(self) -> _Batch:
        batch: _Batch = []
        size = 0
        with self._lock:
            self._called = False
            while self._due and size < _FULL and len(batch) < _MAX_WRITES:
                lease = self._due.popleft()
                if (write := lease.take()) is None:
                    continue
                if len(write) >= _FULL:
                    self._send_alone(lease, write, 0)
                else:
                    batch.append((lease, write))
                    size += len(write)
            if not batch:
                self._senders -= 1
        return batch

    def _send_alone(self, lease: Lease, write: bytes, pause: float) -> None:
        def job() -> None:
            time.sleep(pause)
            self._deliver([(lease, write)])

        spawn(job)

    def _deliver(self, batch: _Batch) -> None:
        body = b'{"writes":[%s]}' % b",".join([write for _, write in batch])
        try:
            answer = self._gateway.insist("Write", body, 10 + len(body) / 100_000, lambda: not all(lease.gone for lease, _ in batch))
        except Malformed as error:
            return self._refused(batch, error)
        for loop, futures in self._settle(batch, answer).items():
            call_on(loop, _resolve_all, futures)

    def _settle(self, batch: _Batch, answer: Wire | None) -> _Awaited:
        receipts = (answer or {}).get("receipts") or [{"status": "STATUS_GONE" if answer is None else "STATUS_RETRY"}] * len(batch)
        awaited: _Awaited = defaultdict(list)
        for (lease, write), receipt in zip(batch, receipts, strict=True):
            match receipt.get("status"):
                case "STATUS_OK":
                    for future in lease.stored():
                        awaited[future.get_loop()].append((future, receipt))
                case "STATUS_GONE":
                    lease.lose()
                case _:
                    self._send_alone(lease, write, RETRY_PAUSE)
        return awaited

    def _refused(self, batch: _Batch, error: Malformed) -> None:
        """Find the write that is at fault, and fail only its turn."""
        if len(batch) > 1:
            for lease, write in batch:
                self._send_alone(lease, write, 0)
            return
        lease, write = batch[0]
        reason = f"the gateway, or a proxy before it, refused a write of {len(write):,} bytes: {error}"
        log.error("a turn failed: %s", reason)

        def job() -> None:
            try:
                self._gateway.insist("Write", b'{"writes":[%s]}' % lease.failing_write(reason), 10, lambda: not lease.gone)
            except Malformed as again:
                log.error("the turn is left to another worker: %s", again)
            lease.lose()

        spawn(job)


def _resolve_all(futures: list[tuple[asyncio.Future[Wire], Wire]]) -> None:
    for future, receipt in futures:
        resolve(future, receipt)
