"""The worker of e2e/model. LangGraph takes a conversation's first turn, and Pydantic AI the others."""

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic_ai import Agent

import houston.langgraph
import houston.pydantic_ai
from houston import Worker

graph, agent = create_agent(ChatOpenAI(model="smollm2")), Agent("openai-chat:smollm2")
worker = Worker()


@worker.agent("frameworks")
async def answer(turn):
    return await (houston.pydantic_ai.run(turn, agent) if await turn.history() else houston.langgraph.run(turn, graph))


worker.run()
