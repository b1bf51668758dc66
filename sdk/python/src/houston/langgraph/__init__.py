"""Makes a graph of LangGraph durable. See docs/frameworks.md."""

import asyncio
import base64
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel import Pregel
from langgraph.types import Command

from houston._engine.enclosure import enclosure
from houston._frameworks import attachments
from houston._frameworks.calls import Calls, NotDurable, Tools
from houston._turn import Turn
from houston.langgraph import _hooks
from houston.langgraph._graph import GraphRun, running_graph
from houston.langgraph._interrupts import OnInterrupt, People

__all__ = ["NotDurable", "invoke", "messages", "run"]

# Subgraphs inherit this in place of their own cache. LangGraph has no public name for it.
_CACHE = "__pregel_cache"

_hooks.install()


async def run(
    turn: Turn,
    graph: Pregel[Any, Any, Any, Any],
    input: Any = None,
    *,
    approve: Tools = (),
    idempotent: Tools = (),
    on_interrupt: OnInterrupt | None = None,
    config: RunnableConfig | None = None,
    context: Any = None,
) -> Any:
    """Like `invoke`, but return a mission's result: the structured response, or else the last message's text, or else the state."""
    state = await invoke(
        turn, graph, input, approve=approve, idempotent=idempotent, on_interrupt=on_interrupt, config=config, context=context
    )
    match state:
        case {"structured_response": response} if response is not None:
            return response
        case {"messages": [*_, BaseMessage() as last]}:
            return str(last.text)
    return state


async def invoke(
    turn: Turn,
    graph: Pregel[Any, Any, Any, Any],
    input: Any = None,
    *,
    approve: Tools = (),
    idempotent: Tools = (),
    on_interrupt: OnInterrupt | None = None,
    config: RunnableConfig | None = None,
    context: Any = None,
) -> Any:
    """Run the graph with each model call and each tool call as a step, and return its last state.

    Args:
        input: The default is `{"messages": await messages(turn)}`.
        approve: The tools that a person must approve.
        idempotent: The tools that may run again if a crash cuts them short.
        on_interrupt: Is given the value of an `interrupt()`, and returns what that is to return. `turn.ask` is such a function.
    """
    if not isinstance(graph, Pregel):
        raise TypeError(f"the graph must be a compiled one, not a {type(graph).__name__}")
    calls = Calls(turn, graph.name, approve, idempotent)
    graph_run = GraphRun(calls, People(calls, on_interrupt))
    if input is None:
        if "messages" not in graph.channels:
            raise TypeError("the graph's state has no messages, so it needs an input: run(turn, graph, {...})")
        input = {"messages": await messages(turn)}
    # A replay begins at the start, so it must meet neither the checkpoints nor the cache of the run before it.
    graph = graph.copy({"checkpointer": InMemorySaver(serde=_ByReference())})
    config = merge_configs({"configurable": {"thread_id": turn.conversation_id, _CACHE: None}, "callbacks": [graph_run]}, config)
    outer = running_graph.set(graph_run)
    try:
        while True:
            inside = enclosure.set(graph_run)
            try:
                # With "exit", a subgraph that has ended loses its state when its node runs again after an interrupt.
                state = await graph.ainvoke(input, config, context=context, durability="sync")
            finally:
                enclosure.reset(inside)
            snapshot = await graph.aget_state(config)
            asked = state.get("__interrupt__") if isinstance(state, dict) else None
            if not asked:
                break
            answers = await asyncio.gather(*(graph_run.people.answer(one.value, one.response_schema) for one in asked))
            input = Command(resume={one.id: answer for one, answer in zip(asked, answers, strict=True)})
            graph_run.rewind()
    finally:
        running_graph.reset(outer)
    if snapshot.next:
        raise NotDurable(f"the graph stopped at a breakpoint before {snapshot.next[0]!r}. Use approve=[...] or interrupt() in its place")
    return state


async def messages(turn: Turn) -> list[BaseMessage]:
    """The agent's instructions, the conversation so far, and the turn's input with its attachments."""
    said: list[BaseMessage] = [SystemMessage(turn.instructions)] if turn.instructions else []
    said += [(HumanMessage if one.role == "user" else AIMessage)(one.content) for one in await turn.history() if one.content]
    blocks: list[str | dict[str, Any]] = [{"type": "text", "text": turn.input}] if turn.input else []
    for attachment in turn.attachments:
        content, kind = await attachments.read(attachment), attachment.media_type.partition("/")[0]
        if isinstance(content, str):
            blocks.append({"type": "text", "text": content})
            continue
        block = {"type": kind, "base64": base64.b64encode(content).decode(), "mime_type": attachment.media_type}
        blocks.append(block if kind in ("image", "audio", "video") else block | {"type": "file", "extras": {"filename": attachment.name}})
    said.append(HumanMessage(blocks if turn.attachments else turn.input))
    for index, message in enumerate(said):
        message.id = f"houston-{index}"  # LangGraph would give it a random one.
    return said


class _ByReference:
    """Checkpoints never leave the process, and a graph that had no checkpointer may have a state that cannot be serialized."""

    def __init__(self) -> None:
        self._held: dict[bytes, Any] = {}

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        key = b"%d" % id(obj)
        self._held[key] = obj
        return "reference", key

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        return self._held[data[1]]
