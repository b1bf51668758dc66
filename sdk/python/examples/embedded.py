"""A worker and a client in a program's own event loop. It needs an agent named Embedded, on the pool embedded."""

import asyncio

from houston import AsyncClient, Turn, Worker

worker = Worker()


@worker.agent("embedded")
async def shout(turn: Turn) -> str:
    return await turn.step("shout", str.upper, turn.input)


async def main() -> None:
    async with asyncio.TaskGroup() as tasks, AsyncClient() as client:
        tasks.create_task(worker.serve())
        async for frame in client.events(await client.start("Embedded", "hello")):
            print(frame.type)
        worker.stop()


if __name__ == "__main__":
    asyncio.run(main())
