"""A LangGraph agent, made durable. It needs langchain and langchain-openai, and reads OPENAI_API_KEY, OPENAI_BASE_URL and MODEL."""

import os

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from houston import Turn, Worker, current_step
from houston.langgraph import run


def find_order(order_id: str) -> dict[str, object]:
    """Look up an order."""
    return {"id": order_id, "total": 40}


def refund(order_id: str, amount: int) -> str:
    """Refund an order."""
    print("refunding", amount, "with the idempotency key", current_step().key)
    return f"Refunded {amount} for {order_id}"


agent = create_agent(ChatOpenAI(model=os.environ["MODEL"]), [find_order, refund], system_prompt="You handle refunds.")

worker = Worker()


@worker.agent("with_langgraph")
async def support(turn: Turn) -> object:
    return await run(turn, agent, idempotent=[find_order], approve=[refund])


if __name__ == "__main__":
    worker.run()
