"""Stands between a side and the model, so that both sides get the same sampling, limits and count of tokens."""

import os
from dataclasses import dataclass, field

import httpx2
from pydantic import BaseModel, JsonValue
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route


class Usage(BaseModel):
    prompt_tokens: int
    completion_tokens: int


class Choice(BaseModel):
    finish_reason: str | None = None


class Chunk(BaseModel):
    """What is read of a completion, or of one event of a streamed one."""

    usage: Usage | None = None
    choices: list[Choice] = []
    error: JsonValue = None


@dataclass
class Meter:
    """What the relay saw of one task."""

    calls: int = 0
    tokens: int = 0
    # The limit that the task reached. Sides differ in what they make of one, so the relay's word counts.
    limit: str = ""
    # Why the server cannot be evaluated on. That is no failure of the task.
    fault: str = ""
    last_request: dict[str, JsonValue] = field(default_factory=dict)


@dataclass
class Relay:
    url: str
    max_calls: int
    max_output: int
    meter: Meter = field(default_factory=Meter)

    def app(self) -> Starlette:
        return Starlette(routes=[Route("/v1/chat/completions", self._complete, methods=["POST"])])

    async def _complete(self, request: Request) -> Response:
        meter = self.meter
        if meter.calls == self.max_calls:
            meter.limit = f"it needed more than {self.max_calls} calls of the model"
        if meter.limit or meter.fault:
            return _refusal()
        meter.calls += 1
        meter.last_request = await request.json() | {"temperature": 0, "seed": 1, "max_tokens": self.max_output}
        try:
            response = await self._forward(meter.last_request)
        except httpx2.TransportError as error:
            meter.fault = f"{self.url} did not answer: {error!r}"
            return _refusal()
        if response.is_success:
            self._count(_chunks(response))
        elif not _caused_by_the_model(response, meter.calls):
            meter.fault = f"{self.url} answered {response.status_code}: {response.text[:500]}"
            return _refusal()
        return Response(response.content, response.status_code, media_type=response.headers.get("content-type"))

    async def _forward(self, body: dict[str, JsonValue]) -> httpx2.Response:
        key = os.environ.get("EVAL_API_KEY")
        async with httpx2.AsyncClient(timeout=3600, headers={"Authorization": f"Bearer {key}"} if key else {}) as client:
            return await client.post(self.url.rstrip("/") + "/chat/completions", json=body)

    def _count(self, chunks: list[Chunk]) -> None:
        if usages := [chunk.usage for chunk in chunks if chunk.usage]:
            self.meter.tokens += usages[-1].prompt_tokens + usages[-1].completion_tokens
        elif not any(chunk.error for chunk in chunks):
            self.meter.fault = f"{self.url} reports no usage, so tokens cannot be counted"
        if any(choice.finish_reason == "length" for chunk in chunks for choice in chunk.choices):
            self.meter.limit = f"a reply was longer than {self.max_output} tokens"


def _caused_by_the_model(response: httpx2.Response, calls: int) -> bool:
    """A server may refuse a history that the model wrote, and llama.cpp answers 500 to a reply that it cannot parse."""
    return (response.status_code == 400 and calls > 1) or (response.status_code == 500 and "parse" in response.text)


def _chunks(response: httpx2.Response) -> list[Chunk]:
    if not response.headers.get("content-type", "").startswith("text/event-stream"):
        return [Chunk.model_validate_json(response.content)]
    events = [line.removeprefix(b"data:").strip() for line in response.content.splitlines() if line.startswith(b"data:")]
    return [Chunk.model_validate_json(event) for event in events if event != b"[DONE]"]


def _refusal() -> Response:
    """Neither side retries a 400."""
    return JSONResponse({"error": {"message": "The evaluation has ended this task."}}, 400)
