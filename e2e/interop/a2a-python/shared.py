"""What the servers of both versions do alike. Each takes the URL that does its tasks' work."""

import socket
import sys

import httpx
import uvicorn
from starlette.applications import Starlette

listener = socket.create_server(("127.0.0.1", 0))
ORIGIN = f"http://127.0.0.1:{listener.getsockname()[1]}"
NAME, DESCRIPTION = "Legal", "Reads contracts."


async def work(text: str) -> httpx.Response:
    async with httpx.AsyncClient(timeout=None, trust_env=False) as client:
        return await client.post(sys.argv[1], content=text)


def serve(app: Starlette) -> None:
    print("listening on", ORIGIN, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)).run([listener])
