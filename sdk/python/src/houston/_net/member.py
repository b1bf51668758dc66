"""A worker's part in one pool: it takes turns, and keeps their leases."""

import contextlib
import secrets
import threading
from collections.abc import Callable

from houston._engine.host import Wire
from houston._errors import WorkerRefused
from houston._net.courier import Courier
from houston._net.gateway import SDK, Gateway, Malformed, Unanswered, encode
from houston._net.lease import Lease
from houston._threads import spawn


class Member:
    def __init__(
        self, urls: list[str], token: str, pool: str, name: str, capacity: int, on_refused: Callable[[WorkerRefused], None]
    ) -> None:
        self._gateway = Gateway(urls, token, on_refused)
        self._courier = Courier(self._gateway)
        self._on_refused = on_refused
        self._pool, self._capacity = pool, capacity
        self._identity = {
            "pool": pool,
            "workerId": secrets.token_hex(16),
            "name": name,
            "sdk": SDK,
            "capacity": capacity,
        }
        self._leases: dict[str, Lease] = {}
        self._room = threading.Condition()
        self._polling = True
        self._closed = threading.Event()

    def start(self, on_turns: Callable[[list[tuple[Wire, Lease]]], None], on_last_poll: Callable[[], None]) -> None:
        """Both are called on another thread."""
        spawn(self._beat_on)
        spawn(lambda: self._poll_on(on_turns, on_last_poll))

    def forget(self, lease: Lease) -> None:
        with self._room:
            del self._leases[lease.id]
            self._room.notify()

    def stop_polling(self) -> None:
        with self._room:
            self._polling = False
            self._room.notify()
        self._gateway.hang_up_poll()

    def close(self) -> None:
        self.stop_polling()
        self._closed.set()
        self._gateway.close()
        for lease in list(self._leases.values()):
            lease.lose()

    def _poll_on(self, on_turns: Callable[[list[tuple[Wire, Lease]]], None], on_last_poll: Callable[[], None]) -> None:
        try:
            while (answer := self._poll()) is not None:
                turns = [(given, self._lease(given["lease"])) for given in answer.get("assignments", ())]
                with self._room:
                    self._leases.update((lease.id, lease) for _, lease in turns)
                on_turns(turns)
        except Malformed as error:
            self._on_refused(WorkerRefused(f"the gateway refused the worker's poll: {error}"))
        finally:
            on_last_poll()

    def _lease(self, id: str) -> Lease:
        return Lease(id, self._gateway, self._courier.post, self._courier.post_now)

    def _poll(self) -> Wire | None:
        with self._room:
            self._room.wait_for(lambda: len(self._leases) < self._capacity or not self._polling)
            room = self._capacity - len(self._leases)
        return self._gateway.insist("Poll", encode({"pool": self._pool, "room": room}), 30, lambda: self._polling)

    def _beat_on(self) -> None:
        while True:
            spawn(self._beat)  # So a slow answer does not delay the next.
            self._courier.relieve_loop()
            if self._closed.wait(1):
                return

    def _beat(self) -> None:
        with self._room:
            leases = dict(self._leases)
        try:
            with contextlib.suppress(Unanswered):
                for gone in self._gateway.request("Heartbeat", encode({**self._identity, "leases": list(leases)}), 2).get("gone", ()):
                    leases[gone].lose()
        except Malformed as error:
            self._on_refused(WorkerRefused(f"the gateway refused the worker's heartbeat: {error}"))
