"""The workload as a virtual object for each agent, as an ASGI app."""

import restate
from workload import OUTPUT, RESULT, STEPS

agent = restate.VirtualObject("Agent")


async def work() -> str:
    return OUTPUT


@agent.handler()
async def run(ctx: restate.ObjectContext, _: str) -> str:
    for _step in range(STEPS):
        await ctx.run_typed("work", work)
    return RESULT


app = restate.app([agent])
