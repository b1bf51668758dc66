"""One agent, written in each way that the frameworks offer. As a program it is a worker for all of them."""

import asyncio
import json
import sys
import time
import warnings
from functools import partial

from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware, dynamic_prompt
from langchain_core.messages import SystemMessage, ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, create_react_agent, tools_condition
from langgraph.types import RetryPolicy
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import houston.langgraph
import houston.pydantic_ai
from houston import Worker, current_step
from world import reach

KINDS = ["create_agent", "create_react_agent", "tool_node", "own_nodes", "pydantic_ai"]
EAGER = RetryPolicy(initial_interval=0, jitter=False, retry_on=Exception)


class Shops:
    def __init__(self, url):
        self.url = url
        self.chat = ChatOpenAI(model="mock", base_url=url, api_key="none", max_retries=0)
        self.model = OpenAIChatModel("mock", provider=OpenAIProvider(base_url=url, api_key="none"))
        self.model.client.max_retries = 0

        async def look(item: str) -> dict:
            """Look up a price."""
            await asyncio.to_thread(reach, url, "look")
            return {"price": len(item)}

        def pay(amount: int) -> str:
            """Pay."""
            reach(url, f"pay {amount}")
            assert current_step().name == "pay" and current_step().key
            return f"paid {amount}"

        self.look, self.pay = look, pay
        self.runs = {kind: getattr(self, kind)() for kind in KINDS}

    async def agent(self, turn):
        plan = json.loads(turn.input)
        return await self.runs[plan["kind"]](turn, approve=plan.get("approve", ()), idempotent=[self.look])

    def prompt(self, messages):
        """It differs in each replay, and is made between steps."""
        reach(self.url, f"between {len(messages)}")
        return f"It is {time.time_ns()}."

    def create_agent(self):
        @dynamic_prompt
        async def prompt(request):
            return await asyncio.to_thread(self.prompt, request.messages)

        graph = create_agent(self.chat, [self.look, self.pay], middleware=[prompt, ToolRetryMiddleware(initial_delay=0)])
        return partial(houston.langgraph.run, graph=graph)

    def create_react_agent(self):
        async def prompt(state):
            return await asyncio.to_thread(self._prompted, state)

        with warnings.catch_warnings(action="ignore"):  # It is deprecated.
            graph = create_react_agent(self.chat, [self.look, self.pay], prompt=prompt)
        return partial(houston.langgraph.run, graph=graph)

    def tool_node(self):
        model = self.chat.bind_tools([self.look, self.pay])

        async def think(state):
            chunks = [chunk async for chunk in model.astream(await asyncio.to_thread(self._prompted, state))]
            return {"messages": [sum(chunks[1:], chunks[0])]}

        return self._loop(think, ToolNode([self.look, self.pay]))

    def own_nodes(self):
        model, tools = self.chat.bind_tools([self.look, self.pay]), {"look": tool(self.look), "pay": tool(self.pay)}

        def act(state):
            results = []
            for call in state["messages"][-1].tool_calls:
                used = tools[call["name"]]
                result = used.invoke(call["args"]) if used.func else json.dumps(asyncio.run(used.ainvoke(call["args"])))
                results.append(ToolMessage(result, tool_call_id=call["id"]))
            return {"messages": results}

        return self._loop(lambda state: {"messages": [model.invoke(self._prompted(state))]}, act)

    def pydantic_ai(self):
        agent = Agent(self.model, tools=[self.look, self.pay], retries=3)
        agent.instructions(lambda ctx: self.prompt(range(2 * ctx.run_step - 1)))
        return partial(houston.pydantic_ai.run, agent=agent)

    def _prompted(self, state):
        return [SystemMessage(self.prompt(state["messages"])), *state["messages"]]

    def _loop(self, think, act):
        graph = StateGraph(MessagesState).add_node("think", think).add_node("tools", act, retry_policy=EAGER)
        graph.add_edge(START, "think").add_conditional_edges("think", tools_condition, ["tools", END]).add_edge("tools", "think")
        return partial(houston.langgraph.run, graph=graph.compile())


if __name__ == "__main__":
    worker = Worker()
    worker.agent(sys.argv[1])(Shops(sys.argv[2]).agent)
    worker.run()
