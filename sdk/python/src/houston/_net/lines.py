"""Requests that the event loop makes itself, since a hop between threads costs as much as a request.

The loop only sees the ordinary exchange through. A thread opens connections, and takes over a request as it stands
if the answer is unusual or late, or if the loop is blocked.
"""

import asyncio
import os
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from houston._engine.host import Wire
from houston._net.connection import Connection
from houston._net.gateway import Begun, Gateway, Malformed, Route, decode
from houston._threads import call_on, is_running, spawn

# A loop that takes this many seconds to call back is blocked.
_BLOCKED = 0.25
# A request with fewer seconds left goes to a thread, which can time out. So the loop needs no timers.
_NEARLY_LATE = 2.0

# The answer, the refusal, or None if the request was no longer wanted.
Outcome = Wire | Malformed | None


@dataclass(slots=True)
class Request:
    """It is sent until it is answered, or no longer `wanted`. Any thread may `conclude` it."""

    method: str
    body: bytes
    timeout: float
    wanted: Callable[[], bool]
    conclude: Callable[[Outcome], None]


@dataclass(slots=True, eq=False)
class _Line:
    """A connection that the loop watches."""

    route: Route
    connection: Connection


class Lines:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._loop = asyncio.get_running_loop()
        # The loop watches copies of the descriptors, so that a thread can close a connection while the loop is blocked.
        self._watched: dict[_Line, int] = {}
        self._idle: list[_Line] = []
        self._busy: dict[_Line, Request] = {}
        # Keeps the loop from reading a line that a thread is taking over.
        self._lock = threading.Lock()

    def send(self, request: Request) -> None:
        """Any thread may call this, and it never blocks."""
        route = self._gateway.route
        # Only a thread notes that an outage is over.
        line = self._free_line(route) if is_running(self._loop) and route.failing != request.method else None
        if line is None:
            return spawn(lambda: self.insist(request))
        line.connection.prepare(route.heads[request.method], request.body, request.timeout)
        if line.connection.push():
            self._busy[line] = request
        else:
            self._hand_over(line, request)

    def insist(self, request: Request, begun: Begun | None = None) -> None:
        """See a request through on the calling thread."""
        try:
            answer = self._gateway.insist(request.method, request.body, request.timeout, request.wanted, begun)
        except Malformed as error:
            request.conclude(error)
        else:
            request.conclude(answer)

    def relieve_loop(self) -> None:
        """Give threads the requests that the loop will not finish. Call this every second, on a thread."""
        responsive = threading.Event()
        call_on(self._loop, responsive.set)
        # Heartbeats keep a route's idle connections in use, where one that is left here could be dropped unnoticed.
        call_on(self._loop, self._give_back)
        blocked = not responsive.wait(_BLOCKED)
        with self._lock:
            for line in self._busy.copy():
                if blocked or line.connection.deadline - time.monotonic() < _NEARLY_LATE:
                    self._hand_over(line, self._busy.pop(line))

    def hang_up_poll(self) -> None:
        """End the poll that is waiting, and send no more."""
        with self._lock:
            self._gateway.hang_up_poll()
            for line, request in self._busy.items():
                if request.method == "Poll":
                    line.connection.hang_up()

    def close(self) -> None:
        with self._lock:
            for line in (*self._idle, *self._busy):
                line.connection.close()
            unanswered = list(self._busy.values())
            self._idle.clear()
            self._busy.clear()
        for line in list(self._watched):
            self._unwatch(line)
        self._gateway.close()
        for request in unanswered:
            request.conclude(None)

    def _free_line(self, route: Route) -> _Line | None:
        if self._idle and self._idle[-1].route is route:
            return self._idle.pop()
        self._give_back()
        # The loops of Windows cannot watch a socket.
        if sys.platform == "win32" or (connection := route.borrow()) is None:
            return None
        line = _Line(route, connection)
        try:
            self._watched[line] = os.dup(connection.fileno())
        except OSError:
            self._gateway.keep(route, connection)
            return None
        connection.never_block()
        self._loop.add_reader(self._watched[line], self._read, line)
        return line

    def _read(self, line: _Line) -> None:
        with self._lock:
            if line not in self._busy:
                return self._drop_if_idle(line)
            try:
                if (content := line.connection.pull()) is None:
                    return
                answer = decode(content)
            except (OSError, ValueError):
                return self._hand_over(line, self._busy.pop(line))
            request = self._busy.pop(line)
        self._idle.append(line)
        if not line.connection.reusable:
            self._drop_if_idle(line)
        request.conclude(answer)

    def _hand_over(self, line: _Line, request: Request) -> None:
        call_on(self._loop, self._unwatch, line)
        spawn(lambda: self.insist(request, Begun(line.route, line.connection)))

    def _drop_if_idle(self, line: _Line) -> None:
        if line in self._idle:
            self._idle.remove(line)
            self._unwatch(line)
            line.connection.close()

    def _give_back(self) -> None:
        while self._idle:
            line = self._idle.pop()
            self._unwatch(line)
            self._gateway.keep(line.route, line.connection)

    def _unwatch(self, line: _Line) -> None:
        if (descriptor := self._watched.pop(line, None)) is not None:
            self._loop.remove_reader(descriptor)
            os.close(descriptor)
