"""Runs a mission from a script, once or with each possible crash."""

import asyncio
import json
import mimetypes
import secrets
from collections.abc import Callable
from dataclasses import dataclass

from houston._engine.host import Wire
from houston._engine.run import Run
from houston._turn import Agent, execute
from houston.testing._memory import Memory, MemoryLease, as_bytes, attachment_path
from houston.testing._script import Outcome, Script


@dataclass
class Simulation(Script):
    """A mission with no server. Each wait suspends and replays the function, as on a worker, but takes no time.

    A wait that the script has no answer for raises Unscripted.
    """

    agent: Agent
    input: str = ""

    def run(self) -> Outcome:
        return asyncio.run(self.run_async())

    def crash_everywhere(self, before_each: Callable[[], object] | None = None) -> list[Outcome]:
        """Run the mission without a crash, and then once for each point at which a crash can meet a step.

        `before_each` can reset the fakes that the steps use. Each mission has keys of its own.
        """
        return asyncio.run(self.crash_everywhere_async(before_each))

    async def run_async(self) -> Outcome:
        return await self._play(Memory(self, None))

    async def crash_everywhere_async(self, before_each: Callable[[], object] | None = None) -> list[Outcome]:
        async def play(memory: Memory) -> Outcome:
            if before_each:
                before_each()
            return await self._play(memory)

        calm = Memory(self, None)
        return [await play(calm)] + [await play(Memory(self, point)) for point in range(calm.points)]

    async def _play(self, memory: Memory) -> Outcome:
        assignment = self._assignment()
        while True:
            lease = MemoryLease(memory)
            run = Run({**assignment, "journal": memory.journal, "outputs": memory.outputs}, lease)
            lease.on_crash = run.abandon
            await execute(run, self.agent)
            if "suspend" in lease.then:
                memory.suspend(lease.then["suspend"]["waits"])
            elif lease.then:
                return memory.conclude(lease.then, run.error)

    def _assignment(self) -> Wire:
        return {
            **{id: secrets.token_hex(8) for id in ("runId", "agentId", "missionId", "conversationId")},
            "input": self.input,
            "mode": self.mode,
            "scope": self.scope,
            "userId": self.user_id,
            "metadata": self.metadata,
            "instructions": self.instructions,
            "outputSchema": json.dumps(self.output_schema),
            "delegates": [{"id": name, "name": name} for name in self.children],
            "attachments": [
                {
                    "name": name,
                    "mediaType": mimetypes.guess_type(name)[0] or "application/octet-stream",
                    "size": len(as_bytes(content)),
                    "path": attachment_path(name),
                }
                for name, content in self.attachments.items()
            ],
        }
