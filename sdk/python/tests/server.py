"""Runs bin/houston for the tests."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SDK = Path(__file__).parents[1]
BINARY = SDK.parents[1] / "bin" / "houston"
READY = "houston is ready at "


@dataclass
class Server:
    url: str
    data: Path
    api_key: str
    account_token: str
    process: subprocess.Popen[str]

    def cli(self, *args: str) -> Any:
        """Run a command of the CLI against this server, and return its JSON."""
        done = subprocess.run([BINARY, *args, "--json", "--data", self.data], env=bare_env(self.data), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


def bare_env(home: Path, **more: str) -> dict[str, str]:
    """The caller's HOUSTON_ variables could point at a deployment that is in use."""
    return {"PATH": os.defpath, "HOME": str(home), "PYTHONDONTWRITEBYTECODE": "1", **more}


@contextmanager
def serve(data: Path, *flags: str, listen: str = "127.0.0.1:0") -> Iterator[Server]:
    command = [str(BINARY), "serve", "--data", str(data), "--listen", listen, "--log-level", "error", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=bare_env(data)) as process:
        try:
            url = next((line.removeprefix(READY).strip() for line in process.stdout or () if line.startswith(READY)), None)
            assert url, f"{BINARY} did not start"
            credentials = json.loads((data / "credentials.json").read_text())
            yield Server(url, data, credentials["apiKey"], credentials["accountToken"], process)
        finally:
            process.kill()
