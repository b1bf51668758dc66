"""A Pydantic AI agent, made durable. It needs pydantic-ai-slim[openai], and reads OPENAI_API_KEY, OPENAI_BASE_URL and MODEL."""

import os

from pydantic_ai import Agent

from houston import Turn, Worker, current_step
from houston.pydantic_ai import run

agent = Agent("openai-chat:" + os.environ["MODEL"], instructions="You handle refunds.")


@agent.tool_plain
def find_order(order_id: str) -> dict[str, object]:
    """Look up an order."""
    return {"id": order_id, "total": 40}


@agent.tool_plain(requires_approval=True)
def refund(order_id: str, amount: int) -> str:
    """Refund an order."""
    print("refunding", amount, "with the idempotency key", current_step().key)
    return f"Refunded {amount} for {order_id}"


worker = Worker()


@worker.agent("with_pydantic_ai")
async def support(turn: Turn) -> str:
    return await run(turn, agent, idempotent=[find_order])


if __name__ == "__main__":
    worker.run()
