"""What the clients of both versions do alike. AGENT_URL's agent answers with its input, and then its attachments."""

import asyncio
import os
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, HTTPServer
from queue import Queue

import httpx

AGENT_URL = os.environ["AGENT_URL"]
SCHEMA = {"type": "object", "required": ["urgent"], "maxProperties": 1}


def http_client() -> httpx.AsyncClient:
    return httpx.AsyncClient(headers={"Authorization": f"Bearer {os.environ['HOUSTON_API_KEY']}"}, trust_env=False)


@dataclass
class Pushed:
    headers: Message
    body: bytes


class Receiver:
    """Takes push notifications on loopback."""

    def __init__(self) -> None:
        arrived = self.arrived = Queue[Pushed]()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                arrived.put(Pushed(self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(200)
                self.end_headers()

        server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    async def next(self) -> bytes:
        pushed = await asyncio.to_thread(self.arrived.get, timeout=60)
        assert pushed.headers["X-A2A-Notification-Token"] == "token", pushed.headers
        assert pushed.headers["Authorization"] == "Bearer key", pushed.headers
        return pushed.body
