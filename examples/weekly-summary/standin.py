"""Stands in for a CRM's MCP server and a competitor's site. Usage: standin.py [PORT]"""

import itertools
import json
import sys
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import TypedDict

TOOLS = [
    {
        "name": "lost_deals",
        "description": "List the deals that we lost this week, and to whom.",
        "inputSchema": {"type": "object", "properties": {}},
        "annotations": {"readOnlyHint": True},
    },
    {
        "name": "post_to_sales",
        "description": "Post a message that the whole sales team reads.",
        "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
    },
]
prices = itertools.count(49, 10)


class Call(TypedDict):
    name: str
    arguments: dict[str, str]


def run(call: Call) -> str:
    if call["name"] == "lost_deals":
        return "A renewal of 40 seats went to Acme, on price."
    print("posted:", call["arguments"]["text"], flush=True)
    return "Posted."


METHODS: dict[str, Callable[[Call], object]] = {
    "initialize": lambda _: {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "crm", "version": "1"}},
    "tools/list": lambda _: {"tools": TOOLS},
    "tools/call": lambda call: {"content": [{"type": "text", "text": run(call)}]},
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path != "/pricing":
            return self.answer(405)
        self.answer(200, "text/html", f"<h1>Acme pricing</h1><p>The team plan costs ${next(prices)} a seat.</p>")

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "id" not in request:
            return self.answer(202)
        method = METHODS.get(request["method"])
        outcome = {"result": method(request.get("params"))} if method else {"error": {"code": -32601, "message": "no such method"}}
        self.answer(200, "application/json", json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}))

    def answer(self, status: int, kind: str = "text/plain", body: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 9100), Handler)
print(f"listening on 127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
