"""A tool's call as a step."""

import dataclasses
import itertools
from collections.abc import Awaitable, Callable
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.runnables import ensure_config
from langgraph.errors import GraphInterrupt

from houston._errors import OutcomeUnknown
from houston._frameworks.calls import UNKNOWN, Denied, NotDurable, digest
from houston._frameworks.values import pack, unpack
from houston.langgraph._graph import GraphRun

Call = Callable[[dict[str, Any]], Awaitable[Any]]

# Where interrupt() keeps its answers, and how it saves them. LangGraph has no public names for these.
_SCRATCHPAD, _SEND = "__pregel_scratchpad", "__pregel_send"


@dataclasses.dataclass
class Interrupted:
    """The result of a step whose tool called interrupt()."""

    value: Any
    schema: Any


async def run(graph: GraphRun, arguments: dict[str, Any], call: Call) -> Any:
    tool, given, call_id = arguments["self"], arguments["tool_input"], arguments.get("tool_call_id")
    calls, place, task = graph.calls, graph.place(), graph.task()
    args = tool._filter_injected_args(given) if isinstance(given, dict) else {"input": given}

    async def attempt(answers: list[Any]) -> Any:
        result = await _with_answers(answers, arguments, call)
        if call_id is None:
            return result
        # The stream shows what is stored, so the usual message is stored as its text alone.
        return (
            result.content if result == ToolMessage(str(getattr(result, "content", "")), name=tool.name, tool_call_id=call_id) else result
        )

    async def until_answered(key: str) -> Any:
        try:
            await calls.approval(key, tool.name, args)
        except Denied as denial:
            return pack(in_place_of_result(str(denial), denial))
        answers: list[Any] = []
        while True:
            packed = await calls.perform(key, tool.name, args, lambda: attempt(answers))
            if not isinstance(asked := unpack(packed), Interrupted):
                return packed
            answers.append(await graph.people.answer(asked.value, asked.schema))

    def in_place_of_result(words: str, error: Exception) -> Any:
        """Code that calls a tool on its own account would take these words for the tool's result, so it gets the error."""
        if call_id is not None:
            return ToolMessage(words, name=tool.name, tool_call_id=call_id, status="error")
        if digest(tool.name, args) in graph.requested:
            return words
        raise error

    # An id that a node made up may be random.
    identity = [place, args, call_id if call_id in graph.requested else None]
    effect, node_attempt = digest(place, tool.name, args), graph.attempt()
    try:
        # A node that is retried may ask its model again, which then knows nothing of the earlier call, and gives it a new id.
        if graph.unknown.get(effect, node_attempt) != node_attempt:
            raise OutcomeUnknown(f"the step {tool.name!r} was cut short, and may or may not have had its effect")
        request = None if call_id is None else (call_id, graph.answers[task])
        result = await calls.tool(tool.name, identity, until_answered, request=request, task=task)
    except OutcomeUnknown as error:
        graph.unknown.setdefault(effect, node_attempt)
        result = in_place_of_result(UNKNOWN, error)
    if call_id is not None and isinstance(result, str):
        result = ToolMessage(result, name=tool.name, tool_call_id=call_id)
    if call_id is not None and isinstance(result, ToolMessage):
        result.tool_call_id, result.id = call_id, result.id or digest(calls.id, place, graph.answers[task], call_id)
    return result


def nested(graph: GraphRun, arguments: dict[str, Any]) -> dict[str, Any]:
    name = arguments["self"].name
    if graph.calls.needs_approval(name):
        raise NotDurable(f"the tool {name!r} needs an approval, but was called inside a step, which cannot wait for one")
    return arguments


async def _with_answers(answers: list[Any], arguments: dict[str, Any], call: Call) -> Any:
    """Run the tool with answers of its own for interrupt().

    The tools of a node share its answers by their order. A replay skips some tools, so one would get the approval of another.
    """
    config, asked = ensure_config(arguments.get("config")), itertools.count()
    own = config["configurable"] = dict(config["configurable"])
    if _SCRATCHPAD in own:
        send = own[_SEND]
        own[_SEND] = lambda writes: send([write for write in writes if write[0] != "__resume__"])
        own[_SCRATCHPAD] = dataclasses.replace(
            own[_SCRATCHPAD], resume=list(answers), interrupt_counter=asked.__next__, get_null_resume=lambda _=False: None
        )
    try:
        return await call(arguments | {"config": config})
    except GraphInterrupt as interrupt:
        if next(asked) <= len(answers):
            raise NotDurable("a graph that runs inside a tool called interrupt(). Make it a node of the outer graph") from None
        return Interrupted(interrupt.args[0][0].value, interrupt.args[0][0].response_schema)
