"""A scripted OpenAI-compatible model, and the outside service that the tools call. It counts what it is asked."""

import json
import secrets
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, build_opener

from houston import current_turn

_open = build_opener(ProxyHandler({})).open


def script(*rounds, **more):
    """An input for which the model asks for each round of calls in turn, and then repeats their results."""
    return json.dumps({"rounds": rounds, **more})


class World(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.effects = [], Counter()
        # The first arrival at each of these points stays there until the world ends.
        self.holds, self.held, self.over = set(), threading.Semaphore(0), threading.Event()
        self._lock = threading.Lock()

    def arrive(self, *point):
        with self._lock:
            self.effects[point] += 1
            holds = point in self.holds and self.effects[point] == 1
        if holds:
            self.held.release()
            self.over.wait()


@contextmanager
def running_world():
    with World() as world:
        threading.Thread(target=world.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield world
        finally:
            world.over.set()
            world.shutdown()


def reach(url, point):
    """Count an effect of the running turn's."""
    _open(f"{url}/reach", json.dumps([json.loads(current_turn().input).get("name"), point]).encode()).close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with suppress(ConnectionError):
            if self.path == "/reach":
                self.server.arrive(*body)
                self._begin(200, "text/plain")
            else:
                self.server.requests.append(body)
                self._answer(body)

    def _begin(self, status, media_type):
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.end_headers()

    def _answer(self, request):
        said = request["messages"]
        start = max(index for index, message in enumerate(said) if message["role"] == "user")
        content = said[start]["content"]
        text = content if isinstance(content, str) else content[0]["text"]
        plan = json.loads(text) if text.startswith("{") else {"rounds": [], "say": f"You said {text}"}
        if "status" in plan:
            self._begin(plan["status"], "application/json")
            return self.wfile.write(b'{"error": {"message": "Slow down"}}')
        done = sum(message["role"] == "assistant" for message in said[start:])
        if done < len(plan["rounds"]):
            words = ["One ", "moment. "]
            calls = [
                {"index": index, "id": secrets.token_hex(8), "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
                for index, (name, args) in enumerate(plan["rounds"][done])
            ]
        else:
            results = " | ".join(message["content"] for message in said[start:] if message["role"] == "tool")
            words, calls = ["", plan["say"]] if "say" in plan else ["Results: ", results], []
        head = {"id": secrets.token_hex(8), "created": 1, "model": "mock"}
        usage = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13, "prompt_tokens_details": {"cached_tokens": 2}}
        end = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
        if not request.get("stream"):
            self._begin(200, "application/json")
            choice = end | {"message": {"role": "assistant", "content": "".join(words), "tool_calls": calls or None}}
            return self.wfile.write(json.dumps(head | {"object": "chat.completion", "choices": [choice], "usage": usage}).encode())

        def send(*choices, **more):
            self.wfile.write(f"data: {json.dumps(head | {'object': 'chat.completion.chunk', 'choices': choices} | more)}\n\n".encode())

        self._begin(200, "text/event-stream")
        send({"index": 0, "delta": {"role": "assistant", "content": words[0]}})
        self.server.arrive(plan.get("name"), f"model {done}")
        send({"index": 0, "delta": {"content": words[1], "tool_calls": calls or None}})
        send(end | {"delta": {}})
        if request.get("stream_options", {}).get("include_usage"):
            send(usage=usage)
        self.wfile.write(b"data: [DONE]\n\n")
