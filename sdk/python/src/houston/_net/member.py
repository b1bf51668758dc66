"""A worker's part in one pool: it takes turns, and keeps their leases."""

import asyncio
import contextlib
import secrets
import threading
from collections.abc import Callable

from houston._engine.host import Wire
from houston._engine.replay import after_rest
from houston._errors import WorkerRefused
from houston._net.courier import ROUNDS, Courier
from houston._net.gateway import SDK, Gateway, Malformed, Unanswered, encode
from houston._net.lease import Lease
from houston._net.lines import Lines, Outcome, Request
from houston._threads import resolve, run_on, spawn


class Member:
    """Its methods are called on the event loop."""

    def __init__(
        self, urls: list[str], token: str, pool: str, name: str, capacity: int, on_refused: Callable[[WorkerRefused], None]
    ) -> None:
        self._gateway = Gateway(urls, token, on_refused)
        self._lines = Lines(self._gateway)
        self._courier = Courier(self._lines)
        self._loop = asyncio.get_running_loop()
        self._on_refused = on_refused
        self._capacity = capacity
        self._who: Wire = {"pool": pool, "workerId": secrets.token_hex(16)}
        self._identity = {
            **self._who,
            "name": name,
            "sdk": SDK,
            "capacity": capacity,
        }
        self._leases: dict[str, Lease] = {}
        self._on_turn: Callable[[Wire, Lease], None] = lambda assignment, lease: None
        self._polling = True
        # No poll is under way or to come, until a turn ends.
        self._full = False
        self._last_poll: asyncio.Future[None] = self._loop.create_future()
        self._closed = threading.Event()

    def start(self, on_turn: Callable[[Wire, Lease], None]) -> asyncio.Future[None]:
        """The future is done once no more turns will come."""
        self._on_turn = on_turn
        spawn(self._beat_on)
        spawn(lambda: self._gateway.attend(self._who))
        self._poll()
        return self._last_poll

    def forget(self, lease: Lease) -> None:
        del self._leases[lease.id]
        if self._full:
            self._poll_soon()

    def stop_polling(self) -> None:
        self._polling = False
        self._lines.hang_up_poll()
        if self._full:
            self._poll_soon()

    def close(self) -> None:
        self._polling = False
        self._closed.set()
        self._lines.close()
        for lease in self._leases.copy().values():
            lease.lose()

    def _poll_soon(self) -> None:
        """The first writes of new turns go first, and other turns that are ending make more room."""
        self._full = False
        after_rest(self._loop, self._poll, ROUNDS)

    def _poll(self) -> None:
        if not self._polling:
            resolve(self._last_poll, None)
        elif (room := self._capacity - len(self._leases)) > 0:
            self._lines.send(Request("Poll", encode({**self._who, "room": room}), 30, lambda: self._polling, self._polled))
        else:
            self._full = True

    def _polled(self, outcome: Outcome) -> None:
        """This may run on a thread, so that heartbeats name the new leases although the loop is blocked."""
        if isinstance(outcome, Malformed):
            self._on_refused(WorkerRefused(f"the gateway refused the worker's poll: {outcome}"))
        if not isinstance(outcome, dict):
            return run_on(self._loop, resolve, self._last_poll, None)
        turns = [(given, Lease(given["lease"], self._gateway, self._courier.post)) for given in outcome.get("assignments", ())]
        for _, lease in turns:
            self._leases[lease.id] = lease
        run_on(self._loop, self._begin, turns)

    def _begin(self, turns: list[tuple[Wire, Lease]]) -> None:
        for assignment, lease in turns:
            self._on_turn(assignment, lease)
        self._poll_soon()

    def _beat_on(self) -> None:
        while True:
            spawn(self._beat)  # So a slow answer does not delay the next.
            spawn(self._lines.relieve_loop)
            if self._closed.wait(1):
                return

    def _beat(self) -> None:
        leases = self._leases.copy()
        try:
            with contextlib.suppress(Unanswered):
                for gone in self._gateway.request("Heartbeat", encode({**self._identity, "leases": list(leases)}), 2).get("gone", ()):
                    leases[gone].lose()
        except Malformed as error:
            self._on_refused(WorkerRefused(f"the gateway refused the worker's heartbeat: {error}"))
