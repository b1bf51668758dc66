"""The process that runs a pool's turns."""

import asyncio
import contextvars
import functools
import inspect
import itertools
import logging
import os
import re
import signal
import socket
import threading
from collections.abc import Callable
from types import FrameType
from typing import TypeVar

from houston._address import gateway_urls
from houston._engine.host import Wire
from houston._engine.run import Run
from houston._errors import WorkerRefused
from houston._net.lease import Lease
from houston._net.member import Member
from houston._threads import call_on, resolve, run_on
from houston._turn import Agent, execute

log = logging.getLogger("houston")

A = TypeVar("A", bound=Agent)

_MAX_CAPACITY = 1000
# How long a drain waits for the last poll's answer, and for its last writes.
_GRACE = 2.0


class Worker:
    """Runs agents' functions for a houston server. It only dials out.

    Args:
        url: A gateway, or several with commas. The default is HOUSTON_URL, or else the server on this machine.
        token: From `houston worker token`. The default is HOUSTON_WORKER_TOKEN.
        capacity: How many turns of each pool it runs at once, up to 1,000. Those that wait do not count.
        name: What people see it as. The default is the host's name.
        drain_timeout: How many seconds running steps have to end, once it is told to stop.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, capacity: int = 64, name: str | None = None, drain_timeout: float = 30
    ) -> None:
        if not (isinstance(capacity, int) and 1 <= capacity <= _MAX_CAPACITY):
            raise ValueError(f"a worker's capacity is from 1 to {_MAX_CAPACITY:,}, not {capacity!r}")
        self._url, self._token, self._capacity, self._drain_timeout = url, token, capacity, drain_timeout
        self._name = (name or socket.gethostname())[:64]
        self._agents: dict[str, tuple[Agent, str | None]] = {}
        self._stop_asked = False
        self._shift: _Shift | None = None

    def agent(self, pool: str, *, token: str | None = None) -> Callable[[A], A]:
        """Decorate the async function that runs the pool's turns. A token opens one pool, so each further pool needs its own."""
        if not isinstance(pool, str):
            raise TypeError('name the pool: @worker.agent("NAME")')
        name = pool.strip().lower()
        if not re.fullmatch(r"[a-z0-9_-]{1,64}", name):
            raise ValueError(f"a pool's name has 1 to 64 letters, digits, _ and -, and {pool!r} does not")

        def register(agent: A) -> A:
            if inspect.isfunction(agent) and not inspect.iscoroutinefunction(inspect.unwrap(agent, stop=inspect.iscoroutinefunction)):
                raise TypeError(f"the agent {agent.__name__} must be an async function that returns its result. Its steps may be plain")
            if name in self._agents:
                raise ValueError(f"the pool {name!r} has a function already")
            if token is None and any(other is None for _, other in self._agents.values()):
                raise ValueError(f"a token opens one pool, so give this one its own: @worker.agent({name!r}, token=...)")
            self._agents[name] = agent, token
            return agent

        return register

    def run(self) -> None:
        """Serve until SIGTERM or SIGINT, and drain. A second signal ends the process at once."""
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        log.setLevel(log.level or logging.INFO)

        earlier = itertools.count()

        def on_signal(number: int, _: FrameType | None) -> None:
            if next(earlier):
                os._exit(128 + number)
            self.stop()

        # Unlike the event loop's own handlers, these also run while a step blocks the loop.
        signals = (signal.SIGTERM, signal.SIGINT) if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, on_signal) for number in signals}
        try:
            asyncio.run(self.serve())
        except WorkerRefused as refusal:
            raise SystemExit(f"houston: {refusal}") from None
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    async def serve(self) -> None:
        """Serve on the running event loop until `stop`, and drain. If canceled, release the turns without waiting for their steps.

        It raises WorkerRefused if a token is missing, revoked or another pool's.
        """
        if not self._agents:
            raise RuntimeError('the worker has no agent: decorate an async function with @worker.agent("POOL")')
        if self._shift:
            raise RuntimeError("the worker is serving already")
        urls, shift = gateway_urls(self._url), _Shift()
        members = {
            Member(urls, _token(token or self._token, pool), pool, self._name, self._capacity, shift.refuse): agent
            for pool, (agent, token) in self._agents.items()
        }
        self._shift = shift
        try:
            if not self._stop_asked:
                log.info("the worker %s serves %s", self._name, ", ".join(self._agents))
                await shift.work(members, self._drain_timeout)
        finally:
            self._shift, self._stop_asked = None, False

    def stop(self) -> None:
        """Take no more turns, let running steps end, and leave the rest to other workers. Any thread may call this."""
        self._stop_asked = True
        if shift := self._shift:
            shift.stop()


def _token(given: str | None, pool: str) -> str:
    token = (given or os.environ.get("HOUSTON_WORKER_TOKEN", "")).strip("\ufeff \t\r\n")
    if not re.fullmatch(r"[!-~]+", token):
        problem = "the worker's token has characters that no token has" if token else "the worker has no token"
        raise WorkerRefused(f"{problem}. Set HOUSTON_WORKER_TOKEN to one from `houston worker token --pool {pool}`")
    return token


class _Shift:
    """One call of serve."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._stopped: asyncio.Future[None] = self._loop.create_future()
        self._refusal: WorkerRefused | None = None
        self._runs: dict[asyncio.Task[None], Run] = {}

    def stop(self) -> None:
        call_on(self._loop, resolve, self._stopped, None)

    def refuse(self, refusal: WorkerRefused) -> None:
        self._refusal = self._refusal or refusal
        self.stop()

    async def work(self, members: dict[Member, Agent], drain_timeout: float) -> None:
        last_polls = [member.start(functools.partial(self._begin, member, agent)) for member, agent in members.items()]
        try:
            try:
                await self._stopped
            finally:
                for member in members:
                    member.stop_polling()
            if self._refusal:
                raise self._refusal
            log.info("the worker is draining, with %d turns running", len(self._runs))
            deadline = self._loop.time() + drain_timeout
            for run in self._runs.values():
                run.drain()
            await asyncio.wait(last_polls, timeout=_GRACE)
            if self._runs:
                await asyncio.wait(self._runs, timeout=deadline - self._loop.time())
        finally:
            try:
                for run in self._runs.values():
                    run.end({"release": {}})
                if self._runs:
                    await asyncio.wait(self._runs, timeout=_GRACE)
            finally:
                for member in members:
                    member.close()

    def _begin(self, member: Member, agent: Agent, assignment: Wire, lease: Lease) -> None:
        run = Run(assignment, lease)
        lease.on_gone = lambda: run_on(self._loop, run.abandon)
        if lease.gone or self._stopped.done():
            run.end({"release": {}})

        def done(task: asyncio.Task[None]) -> None:
            del self._runs[task]
            lease.on_gone = lambda: None
            lease.lose()
            member.forget(lease)

        # The loop may have come here in another turn's context.
        task = self._loop.create_task(execute(run, agent), context=contextvars.Context())
        task.add_done_callback(done)
        self._runs[task] = run
