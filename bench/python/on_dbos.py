"""The workload as a DBOS workflow, as an ASGI app with the routes of dbos.go."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS, WorkflowHandle
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from workload import OUTPUT, RESULT, STEPS

DBOS(
    config={
        "name": "bench",
        "system_database_url": os.environ["DATABASE"],
        "sys_db_pool_size": int(os.environ["POOL"]),
        "log_level": "WARNING",
    }
)
handles: dict[str, WorkflowHandle[str]] = {}
threads = ThreadPoolExecutor(512)


@DBOS.step()
def work() -> str:
    return OUTPUT


@DBOS.workflow()
def steps(_: str) -> str:
    for _step in range(STEPS):
        work()
    return RESULT


async def start(request: Request) -> PlainTextResponse:
    text = (await request.body()).decode()
    handle = await asyncio.wrap_future(threads.submit(lambda: DBOS.start_workflow(steps, text)))
    handles[handle.workflow_id] = handle
    return PlainTextResponse(handle.workflow_id)


async def wait(request: Request) -> PlainTextResponse:
    return PlainTextResponse(await asyncio.wrap_future(threads.submit(handles.pop(request.path_params["id"]).get_result)))


DBOS.launch()
app = Starlette(routes=[Route("/start", start, methods=["POST"]), Route("/wait/{id}", wait)])
