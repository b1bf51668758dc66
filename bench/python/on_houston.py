"""The workload as a worker. No step is idempotent, so each stores its intent and then its result."""

import asyncio
import time

import uvloop
from houston import Turn, Worker
from workload import OUTPUT, RESULT, STEPS

worker = Worker(capacity=256)


async def work() -> str:
    return OUTPUT


@worker.agent("steps")
async def steps(turn: Turn) -> str | dict[str, list[float] | float]:
    if turn.input.isdigit():
        return await long_run(turn, int(turn.input))
    for _ in range(STEPS):
        await turn.step("work", work)
    return RESULT


async def long_run(turn: Turn, count: int) -> dict[str, list[float] | float]:
    """Time each of many steps, and then a wait, after which they are all read and replayed."""
    took = []
    for _ in range(count):
        began = time.perf_counter()
        await turn.step("work", work)
        took.append(time.perf_counter() - began)

    async def keep() -> tuple[list[float], float]:
        return took, time.time()

    first, paused = await turn.step("keep", keep)
    await turn.sleep(0.01)
    return {"steps": first, "resumed": time.time() - paused}


asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
worker.run()
