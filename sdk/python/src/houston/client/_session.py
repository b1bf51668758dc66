"""Sends requests: credentials, retries, and streams that resume."""

import json
import logging
import math
import os
import random
import time
import uuid
import warnings
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import httpx

from houston._address import gateway_urls
from houston._version import __version__
from houston.client._codec import encode
from houston.client._errors import APIError, ClientError, ConnectionFailed, IgnoredWarning, refusal
from houston.client._wire import Wire

log = logging.getLogger("houston.client")

FIRST_DELAY, LONGEST_DELAY = 0.1, 2.0
# Someone may be watching a stream, so it looks for a restarted gateway more often.
LONGEST_STREAM_DELAY = 0.5
# The server sends an idle stream a comment every 10 s.
STREAM_SILENCE = 45.0


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    content: bytes | None = None
    # It needs an account token.
    account: bool = False
    # It is not safe to repeat, unless it is certain that it had no effect.
    once: bool = False
    # How long the server may be silent by design.
    silence: float = 0
    # When to stop trying, by time.monotonic.
    deadline: float = math.inf

    def with_json(self, body: object) -> "Request":
        return replace(self, content=encode(body), headers={**self.headers, "Content-Type": "application/json"})


def keyed(path: str, body: object, idempotency_key: str | None, query: Mapping[str, Any] | None = None) -> Request:
    return Request("POST", path, query or {}, headers={"Idempotency-Key": idempotency_key or uuid.uuid4().hex}).with_json(body)


class Session:
    def __init__(
        self, wire: Wire, url: str | None, api_key: str | None, account_token: str | None, org: str | None, timeout: float, retry_for: float
    ) -> None:
        # A credential in the environment must not widen one that was given.
        if api_key is None and account_token is None:
            api_key, account_token = os.environ.get("HOUSTON_API_KEY"), os.environ.get("HOUSTON_ACCOUNT_TOKEN")
        api_key, account_token = (api_key or "").strip(), (account_token or "").strip()
        self._api_key, self._account_token = api_key or account_token, account_token or api_key
        if not self._api_key:
            raise ValueError("no credential: set HOUSTON_API_KEY or pass api_key; `houston key create --name NAME` makes one")
        self._org = (os.environ.get("HOUSTON_ORG", "") if org is None else org).strip()
        self._urls = gateway_urls(url)
        self._url = self._urls[0]
        self.wire, self._timeout, self._retry_for = wire, timeout, retry_for

    async def json(self, request: Request) -> Any:
        response = await self.send(request)
        try:
            return response.json()
        except ValueError:
            raise refusal(response) from None

    async def send(self, request: Request, stream: bool = False) -> httpx.Response:
        """Return a successful response."""
        give_up, delay = None, FIRST_DELAY
        while True:
            url = self._url
            try:
                return await self._send_once(url, request, stream)
            except ClientError as error:
                error.idempotency_key = request.headers.get("Idempotency-Key")
                if not _may_repeat(request, error):
                    raise
                self._url = self._urls[(self._urls.index(url) + 1) % len(self._urls)]
                pause = ((error.retry_after if isinstance(error, APIError) else None) or 0) + random.uniform(delay / 2, delay)
                first, now = give_up is None, time.monotonic()
                give_up = give_up or min(now + self._retry_for, request.deadline)
                if now + pause > give_up:
                    raise
                if first:
                    log.warning("%s; trying again for up to %.0f s", error, give_up - now)
            await self.wire.pause(pause)
            delay = min(2 * delay, LONGEST_STREAM_DELAY if stream else LONGEST_DELAY)

    async def _send_once(self, url: str, request: Request, stream: bool) -> httpx.Response:
        try:
            response = await self.wire.send(self._build(url, request), stream)
            if not response.is_success:
                await self.wire.read(response)
                raise refusal(response)
        except httpx.RequestError as error:
            raise ConnectionFailed(f"cannot reach {url.rpartition('@')[2]}: {str(error) or type(error).__name__}") from error
        if ignored := response.headers.get("Houston-Ignored"):
            warnings.warn(f"houston ignored this of {request.method} {request.path}: {ignored}", IgnoredWarning, stacklevel=1)
        return response

    def _build(self, url: str, request: Request) -> httpx.Request:
        headers = {
            "Authorization": f"Bearer {self._account_token if request.account else self._api_key}",
            "User-Agent": f"houston-python/{__version__}",
            "X-Houston-Org": self._org,
            **request.headers,
        }
        for name, value in headers.items():
            if not value.isprintable():  # httpx would show the value, which may be a secret.
                raise ValueError(f"the value for the header {name} must be one line of printable text")
        return self.wire.http.build_request(
            request.method,
            url + request.path,
            params={name: value for name, value in request.query.items() if value is not None},
            headers={name.encode(): value.strip().encode() for name, value in headers.items() if value},
            content=request.content,
            timeout=httpx.Timeout(self._timeout, read=self._timeout + request.silence),
        )

    async def follow(self, request: Request, after: str) -> AsyncGenerator[tuple[str, Any], None]:
        """Yield a stream's ids and data, over as many connections as it takes. Only a 204 says that nothing is left."""
        while True:
            began = after
            resumed = replace(request, headers={"Last-Event-ID": after}, silence=max(STREAM_SILENCE - self._timeout, 0))
            response = await self.send(resumed, stream=True)
            try:
                async with self.wire.lines(response) as lines:
                    if response.status_code == 204:
                        return
                    if not response.headers.get("Content-Type", "").startswith("text/event-stream"):
                        await self.wire.read(response)
                        raise refusal(response)
                    id, data = after, ""
                    async for line in lines:
                        name, _, value = line.partition(":")
                        if name == "id":
                            id = value.strip()
                        elif name == "data":
                            data = value
                        elif not line:
                            after = id  # A block with no data moves the cursor too.
                            if data:
                                yield id, json.loads(data)
                            data = ""
            except httpx.TransportError as error:
                log.info("a stream broke, and resumes: %r", error)  # A block that was cut short comes again.
            if after == began:
                await self.wire.pause(random.uniform(FIRST_DELAY, 3 * FIRST_DELAY))


def _may_repeat(request: Request, error: ClientError) -> bool:
    if not isinstance(error, APIError):
        return not request.once or isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout)
    if error.code in ("rate_limited", "pool_unavailable", "storage_full"):
        return True
    return not request.once and (error.status in (408, 502, 503, 504) or (error.status == 429 and error.code is None))
