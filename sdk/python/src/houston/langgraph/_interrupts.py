"""Puts what a graph's interrupt() asks to a person."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from houston._engine.encoding import dumps, outline
from houston._frameworks.calls import Calls, NotDurable

OnInterrupt = Callable[[Any], Awaitable[Any]]


@dataclass
class People:
    calls: Calls
    on_interrupt: OnInterrupt | None

    async def answer(self, value: Any, schema: object) -> Any:
        turn = self.calls.turn
        match value, schema:
            # These two are HumanInTheLoopMiddleware's.
            case {"action_requests": actions, "review_configs": _}, _:
                return {"decisions": await asyncio.gather(*(self._decide(action["name"], action["args"]) for action in actions))}
            case {"type": "tool_approval", "name": name, "args": args}, _:
                return await self._decide(name, args)
            case _ if self.on_interrupt:
                return await self.on_interrupt(value)
            case _, {"type": "boolean"}:
                return await turn.approve("interrupt", outline(value if isinstance(value, dict) else {"question": value}))
            case _, {"type": "string"}:
                return await turn.ask(value if isinstance(value, str) else dumps(outline(value)))
        # To guess would be unsafe: code that expects a bool takes the answer "no" for true.
        raise NotDurable(
            "the graph called interrupt() without saying what it expects."
            " Give that response_schema=bool for an approval or response_schema=str for a question, or pass on_interrupt=turn.ask to run"
        )

    async def _decide(self, name: str, args: dict[str, Any]) -> dict[str, str]:
        denial = await self.calls.denial(name, args)
        return {"type": "reject", "message": denial} if denial else {"type": "approve"}
