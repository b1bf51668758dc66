"""A Chat Completions server that plays a script."""

import json

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

USAGE = {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107}


def call(tool, **arguments):
    return tool, arguments


class Scripted:
    """Each step of a script is a call, an answer or a whole response. The last is repeated."""

    def __init__(self):
        self.play("Done.")

    def play(self, *steps, finish=None, usage=USAGE):
        self.steps, self.finish, self.usage, self.requests = steps, finish, usage, []

    def app(self):
        return Starlette(routes=[Route("/v1/chat/completions", self.complete, methods=["POST"])])

    async def complete(self, request):
        body = await request.json()
        step = self.steps[min(len(self.requests), len(self.steps) - 1)]
        self.requests.append(body)
        if isinstance(step, Response):
            return step
        message, finish = {"role": "assistant", "content": step}, "stop"
        if not isinstance(step, str):
            name = next(tool["function"]["name"] for tool in body["tools"] if tool["function"]["name"].endswith(step[0]))
            function = {"name": name, "arguments": json.dumps(step[1])}
            calls = [{"index": 0, "id": f"call{len(self.requests)}", "type": "function", "function": function}]
            message, finish = {"role": "assistant", "tool_calls": calls}, "tool_calls"
        choice = {"index": 0, "finish_reason": self.finish or finish, "delta" if body.get("stream") else "message": message}
        reply = {"id": "1", "object": "chat.completion", "created": 1, "model": body["model"], "choices": [choice], "usage": self.usage}
        if body.get("stream"):
            return Response(f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n", media_type="text/event-stream")
        return JSONResponse(reply)
