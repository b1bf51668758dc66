"""Runs a task in the plain tool loop of Pydantic AI."""

import asyncio
from dataclasses import dataclass

import pydantic_ai
from openai import AsyncOpenAI
from pydantic_ai.exceptions import AgentRunError
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from .peer_tools import Tools
from .task import INSTRUCTIONS, WORKSPACE, Outcome, Task

pydantic_ai.BANNER_ENABLED = False

# By default it gives up at a tool's second error. Here, as for houston, only the relay's limit ends a task.
RETRIES = 1000


@dataclass
class Peer:
    model: str
    model_url: str
    shop_url: str

    def run(self, task: Task) -> Outcome:
        tools = Tools(dict(WORKSPACE), task.reply_to_question())
        try:
            answer = asyncio.run(self._answer(task, tools))
        except AgentRunError as error:
            return Outcome(files=tools.files, asked=tools.asked, error=str(error))
        return Outcome(answer, tools.files, tools.asked)

    async def _answer(self, task: Task, tools: Tools) -> str:
        async with AsyncOpenAI(base_url=self.model_url, api_key="none", timeout=None) as client:
            agent = pydantic_ai.Agent(
                OpenAIChatModel(self.model, provider=OpenAIProvider(openai_client=client)),
                instructions=INSTRUCTIONS,
                tools=tools.all(),
                toolsets=[] if task.shop is None else [MCPToolset(self.shop_url)],
                retries=RETRIES,
            )
            return (await agent.run(task.prompt)).output
