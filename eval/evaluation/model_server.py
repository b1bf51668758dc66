"""Serves a model with the script that the tests on a real model use."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

SCRIPT = Path(__file__).parents[2] / "e2e/model/serve"
WINDOW = 4096


@contextmanager
def serve(model: str, log: Path) -> Iterator[str]:
    """Yield the URL of its OpenAI-compatible API."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    print(f"Starting {model}, which is downloaded if need be. Its log is {log}", flush=True)
    with log.open("w") as output, subprocess.Popen([str(SCRIPT), model, str(port), str(WINDOW)], stdout=output, stderr=output) as server:
        try:
            while not _healthy(port):
                if server.poll() is not None:
                    raise SystemExit(f"The model's server did not start:\n{log.read_text()[-2000:]}")
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def _healthy(port: int) -> bool:
    with suppress(httpx2.TransportError):
        return httpx2.get(f"http://127.0.0.1:{port}/health").is_success
    return False
