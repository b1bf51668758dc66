"""Asks all of the agent's delegates at once. Create the agent with --delegate."""

import asyncio

from houston import DelegateFailed, Turn, Worker

worker = Worker()


@worker.agent("delegation")
async def panel(turn: Turn) -> list[str]:
    async def opinion(agent: str) -> str:
        try:
            return await turn.delegate(agent, turn.input)
        except DelegateFailed as failure:
            return f"No opinion: {failure}"

    return await asyncio.gather(*(opinion(delegate.id) for delegate in turn.delegates))


if __name__ == "__main__":
    worker.run()
