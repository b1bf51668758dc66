"""Runs a task as a mission of the built binary, on a new agent with the default tools."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import httpx2
from pydantic import BaseModel, Field, JsonValue

from .task import INSTRUCTIONS, WORKSPACE, Outcome, Task

READY = "houston is ready at "


class Step(BaseModel):
    kind: str
    id: str


class Pending(BaseModel):
    steps: list[Step] = []


class Mission(BaseModel):
    status: str
    result: str = ""
    error: str = ""
    pending: Pending = Field(Pending(), alias="pendingInteraction")


@dataclass
class Houston:
    api: httpx2.Client

    def run(self, task: Task) -> Outcome:
        agent = self._create_agent(task)
        for path, text in WORKSPACE.items():
            self.api.put(f"{agent}/files/{path}", content=text)
        url = f"{agent}/missions/{self.api.post(f'{agent}/missions', json={'input': task.prompt}).json()['id']}"
        asked = False
        while steps := (mission := self._ended(url)).pending.steps:
            message: dict[str, JsonValue] = {"approvals": [{"id": s.id, "approved": False} for s in steps if s.kind == "approval"]}
            if any(step.kind == "question" for step in steps):
                asked, message["input"] = True, task.reply_to_question()
            self.api.post(f"{url}/messages", json=message)
        paths = [file["path"] for file in self.api.get(f"{agent}/files").json().get("files", [])]
        files = {path: self.api.get(f"{agent}/files/{quote(path)}").text for path in paths}
        return Outcome(mission.result, files, asked, mission.error)

    def _create_agent(self, task: Task) -> str:
        # A model invents addresses. Declining each fetch keeps it off the network, and leaves its prompt as it is.
        settings = {"provider": "relay", "instructions": INSTRUCTIONS, "approvals": ["web_fetch"]}
        if task.shop is not None:
            settings["mcpServers"] = ["shop"]
        settings["workspace"] = "shared"  # A task is judged by the one set of files that its missions leave.
        created = self.api.post("/houston.manage.v1.AgentService/CreateAgent", json={"agent": {"name": task.name, "settings": settings}})
        return f"/v1/agents/{created.json()['agent']['id']}"

    def _ended(self, url: str) -> Mission:
        while (mission := Mission.model_validate_json(self.api.get(url).content)).status == "running":
            self.api.get(f"{url}/events")  # The stream closes when the turn ends.
        return mission


@contextmanager
def start(binary: Path, model: str, model_url: str, shop_url: str) -> Iterator[Houston]:
    with tempfile.TemporaryDirectory() as folder:
        config, data = Path(folder, "houston.yaml"), Path(folder, "data")
        provider = {"kind": "openai-chat", "baseUrl": model_url, "defaultModel": model, "stallTimeout": "1h"}
        config.write_text(json.dumps({"providers": {"relay": provider}, "mcpServers": {"shop": {"url": shop_url}}}))
        command = [str(binary), "serve", "--data", str(data), "--config", str(config), "--listen", "127.0.0.1:0", "--log-level", "error"]
        # The caller's HOUSTON_ variables could point it at a deployment that is in use.
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={"PATH": os.defpath, "HOME": folder}) as server:
            try:
                url = next((line.removeprefix(READY).strip() for line in server.stdout or () if line.startswith(READY)), None)
                if url is None:
                    raise SystemExit(f"{binary} did not start")
                headers = {"Authorization": "Bearer " + json.loads((data / "credentials.json").read_text())["accountToken"]}
                with httpx2.Client(base_url=url, headers=headers, timeout=None, event_hooks={"response": [_raise_refusal]}) as api:
                    yield Houston(api)
            finally:
                server.kill()


def _raise_refusal(response: httpx2.Response) -> None:
    if response.is_error:
        raise RuntimeError(f"houston answered {response.status_code} to {response.url.path}: {response.read().decode()}")
