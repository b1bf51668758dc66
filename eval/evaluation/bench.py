"""Puts the two sides, the relay and the shop together, and makes one attempt at a time."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, JsonValue

from . import loopback, via_houston
from .relay import Meter, Relay
from .shop import Shop
from .task import Outcome, Task
from .via_peer import Peer

Side = Literal["houston", "peer"]


class Result(BaseModel):
    # Why the attempt failed, or "" if it passed.
    flaw: str
    tokens: int
    calls: int
    answer: str = ""
    # It holds the whole transcript but the last reply.
    last_request: dict[str, JsonValue] = {}


@dataclass
class Bench:
    relay: Relay
    shop: Shop
    sides: Mapping[Side, Callable[[Task], Outcome]]

    def attempt(self, side: Side, task: Task) -> Result:
        meter = self.relay.meter = Meter()
        self.shop.changes.clear()
        outcome = self.sides[side](task)
        if meter.fault or not meter.calls:
            raise SystemExit(meter.fault or f"{side} never called the model: {outcome.error}")
        flaw = meter.limit or task.flaw(outcome, tuple(self.shop.changes)) or ("it called no tool" if meter.calls == 1 else "")
        return Result(flaw=flaw, tokens=meter.tokens, calls=meter.calls, answer=outcome.answer, last_request=meter.last_request)


@contextmanager
def start(binary: Path, model: str, relay: Relay) -> Iterator[Bench]:
    shop = Shop()
    with loopback.serve(relay.app()) as relay_url, loopback.serve(shop.app()) as shop_url:
        addresses = (f"{relay_url}/v1", f"{shop_url}/mcp")
        with via_houston.start(binary, model, *addresses) as houston:
            yield Bench(relay, shop, {"houston": houston.run, "peer": Peer(model, *addresses).run})
