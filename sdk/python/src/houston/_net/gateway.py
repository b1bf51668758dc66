"""Requests to a gateway, sent again until one answers."""

import base64
import contextlib
import http.client
import itertools
import json
import logging
import ssl
import threading
import time
import urllib.request
from collections.abc import Callable
from json.encoder import encode_basestring as _quote
from typing import NamedTuple
from urllib.parse import SplitResult, quote, unquote, urlsplit

from houston._engine.host import Wire
from houston._errors import WorkerRefused
from houston._net.connection import Connection
from houston._version import __version__

log = logging.getLogger("houston")

SDK = f"python/{__version__}"
_SERVICE = "/houston.worker.v1.WorkerService/"
_METHODS = "Poll", "Heartbeat", "Attend", "Write", "Read"
_CONNECT_SECONDS = 5
_REDIAL_SECONDS = 0.2
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 0.5


class Unanswered(Exception):
    """The request may be sent again."""


class Malformed(Exception):
    """The gateway will never take this request."""


def encode(message: object) -> bytes:
    return _dumps(message).encode(errors="replace")


def encode_entry(entry: Wire) -> bytes:
    """The encoder takes longer to set itself up than to encode the two entries of an ordinary step."""
    if (start := entry.get("start")) and "args" in start:
        text = f'{{"start":{{"id":"{start["id"]}","name":{_quote(start["name"])},"args":{_quote(start["args"])}}}}}'
    elif (end := entry.get("end")) and "result" in end:
        text = f'{{"end":{{"id":"{end["id"]}","result":{_quote(end["result"])}}}}}'
    else:
        text = _dumps(entry)
    return text.encode(errors="replace")


def decode(body: bytes) -> Wire:
    if not isinstance(answer := json.loads(body), dict):
        raise ValueError(f"{body[:200]!r} is no gateway's answer")
    return answer


_dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class Route:
    """The way to one URL, through the proxy that the environment names for it."""

    def __init__(self, url: str, token: str) -> None:
        target = urlsplit(url)
        if not target.hostname:
            raise ValueError(f"the URL {url!r} names no host")
        authority = target.netloc.rpartition("@")[2]
        self.url = f"{target.scheme}://{authority}{target.path}"
        # The method that failed last, until it succeeds. An outage is logged once.
        self.failing = ""
        self.idle: list[Connection] = []
        self._tls = ssl.create_default_context() if target.scheme == "https" else None
        self._target = target.hostname, target.port or (443 if self._tls else 80)
        self._proxy = _proxy_for(target.scheme, authority)
        host, path = authority.encode("idna").decode(), quote(target.path, safe="/%") + _SERVICE
        headers = {"Host": host, "Authorization": f"Bearer {token}", "Content-Type": "application/json", "User-Agent": SDK}
        if self._proxy and not self._tls:
            path = f"http://{host}{path}"
            headers |= _credentials(self._proxy)
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.heads = {method: f"POST {path}{method} HTTP/1.1\r\n{lines}".encode() for method in _METHODS}

    def borrow(self) -> Connection | None:
        try:
            return self.idle.pop()
        except IndexError:
            return None

    def connect(self, timeout: float) -> Connection:
        host, port = (self._proxy.hostname or "", self._proxy.port or 80) if self._proxy else self._target
        if not self._tls:
            return Connection(http.client.HTTPConnection(host, port, timeout=timeout))
        opener = http.client.HTTPSConnection(host, port, timeout=timeout, context=self._tls)
        if self._proxy:
            opener.set_tunnel(*self._target, headers=_credentials(self._proxy))
        return Connection(opener)


class Begun(NamedTuple):
    """Where a request is under way."""

    route: Route
    connection: Connection


def _proxy_for(scheme: str, authority: str) -> SplitResult | None:
    named = urllib.request.getproxies().get(scheme, "").strip()
    if not named or urllib.request.proxy_bypass(authority):
        return None
    proxy = urlsplit(named if "://" in named else f"http://{named}")
    if proxy.scheme != "http" or not proxy.hostname:
        raise ValueError(f"{scheme.upper()}_PROXY must be http://HOST:PORT for a worker. TLS to the gateway passes through such a proxy")
    return proxy


def _credentials(proxy: SplitResult) -> dict[str, str]:
    if proxy.username is None:
        return {}
    return {"Proxy-Authorization": "Basic " + base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()}


class Gateway:
    """Any thread may use it. After a failure it moves to the next URL."""

    def __init__(self, urls: list[str], token: str, on_refused: Callable[[WorkerRefused], None]) -> None:
        self._routes = [Route(url, token) for url in urls]
        self._current = 0
        self._on_refused = on_refused
        self._closed = threading.Event()
        # The connections of the requests that wait, by method.
        self._waiting: dict[str, Connection] = {}
        self._hung_up = False

    @property
    def route(self) -> Route:
        return self._routes[self._current]

    def insist(self, method: str, body: bytes, timeout: float, wanted: Callable[[], bool], begun: Begun | None = None) -> Wire | None:
        """Send the request until it is answered, or no longer wanted."""
        pause = _FIRST_PAUSE
        while begun or (wanted() and not self._closed.is_set()):
            try:
                return self.request(method, body, timeout, begun)
            except Unanswered:
                begun = None
                self._closed.wait(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)
        return None

    def request(self, method: str, body: bytes, timeout: float, begun: Begun | None = None) -> Wire:
        route, connection = begun or (self.route, None)
        try:
            answer = self._interpret(route, *self._exchange(route, method, body, timeout, connection))
        except (OSError, ValueError, http.client.HTTPException, Unanswered) as error:
            if not (method == "Poll" and self._hung_up) and not self._closed.is_set():
                if self.route is route:
                    self._current = (self._routes.index(route) + 1) % len(self._routes)
                if not route.failing:
                    log.warning("no answer from %s, so the worker will keep trying: %s", route.url, error)
                route.failing = method
            raise Unanswered from error
        if route.failing == method:
            route.failing = ""
            log.info("%s answers again", route.url)
        return answer

    def attend(self, identity: Wire) -> None:
        """Keep a request open until `close`, so that a gateway sees at once if this process dies.

        Its failures say nothing about the other requests, since a proxy may only dislike long ones.
        """
        failures = 0
        for number in itertools.count(1):
            began, route = time.monotonic(), self._routes[(self._current + failures) % len(self._routes)]
            with contextlib.suppress(OSError, ValueError, http.client.HTTPException, Unanswered):
                self._exchange(route, "Attend", encode({**identity, "number": number}), 30, None)
            left = began + _REDIAL_SECONDS - time.monotonic()
            failures = failures + 1 if left > 0 else 0
            if self._closed.wait(max(left, 0)):
                return

    def keep(self, route: Route, connection: Connection) -> None:
        """Keep a connection for another request, if there can be one."""
        if connection.reusable and not self._closed.is_set():
            route.idle.append(connection)
        else:
            connection.close()

    def hang_up_poll(self) -> None:
        """End the poll that is waiting, and send no more."""
        self._hung_up = True
        if polling := self._waiting.get("Poll"):
            polling.hang_up()

    def close(self) -> None:
        self._closed.set()
        self.hang_up_poll()
        if line := self._waiting.get("Attend"):
            line.hang_up()
        for route in self._routes:
            while connection := route.borrow():
                connection.close()

    def _exchange(self, route: Route, method: str, body: bytes, timeout: float, begun: Connection | None) -> tuple[int, bytes]:
        while True:
            reused = begun or route.borrow()
            connection = reused or route.connect(min(timeout, _CONNECT_SECONDS))
            try:
                if method in ("Poll", "Attend"):
                    self._waiting[method] = connection
                    if self._hung_up if method == "Poll" else self._closed.is_set():
                        if not begun:
                            raise Unanswered
                        connection.hang_up()
                if not begun:
                    connection.prepare(route.heads[method], body, timeout)
                answer = connection.finish()
            except BaseException as error:
                connection.close()
                if reused and isinstance(error, ConnectionError | ssl.SSLEOFError):
                    begun = None
                    continue  # The other side may have closed it while it was idle.
                raise
            finally:
                self._waiting.pop(method, None)
            self.keep(route, connection)
            return answer

    def _interpret(self, route: Route, status: int, body: bytes) -> Wire:
        if status == 200:
            return decode(body)
        try:
            refusal = json.loads(body)
            reason = f"{refusal['message']} ({refusal['code']})"
        except (ValueError, KeyError, TypeError):
            # This is a proxy's answer, and says nothing about the token.
            reason = f"status {status}, {body[:200].decode(errors='replace').strip()!r}"
        else:
            if status in (401, 403):
                advice = "Set HOUSTON_WORKER_TOKEN to a token from `houston worker token --pool NAME`, for the pool that the code names"
                self._on_refused(WorkerRefused(f"{route.url} refused the worker's token: {reason}. {advice}"))
                self._closed.set()
            if status == 400:
                raise Malformed(reason)
        if status == 413:
            raise Malformed(reason)
        raise Unanswered(reason)
