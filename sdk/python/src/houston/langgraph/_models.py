"""A chat model's call as a step."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any, TypeVar

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langgraph.constants import TAG_NOSTREAM

from houston._engine.steps import current_step
from houston._frameworks.calls import MODEL, NotDurable, Usage, digest
from houston._frameworks.values import pack, unpack
from houston._turn import Turn
from houston.langgraph._graph import GraphRun

T = TypeVar("T")

# The arguments of `generate` that are no settings of the request.
_NOT_SETTINGS = {"self", "messages", "callbacks", "tags", "metadata", "run_name", "run_id"}


async def generate(run: GraphRun, arguments: dict[str, Any], call: Callable[[dict[str, Any]], Awaitable[LLMResult]]) -> LLMResult:
    model, prompts, place, task = arguments["self"], arguments["messages"], run.place(), run.task()
    # The rest of a prompt often holds the time, so only its last message counts.
    identity = digest(place, [_contents([message for message in prompt if message.type != "system"][-1:]) for prompt in prompts])
    settings = {name: getattr(value, "__name__", value) for name, value in arguments.items() if name not in _NOT_SETTINGS}
    model_name = getattr(model, "model_name", None) or getattr(model, "model", None)
    whole = digest(model.get_name(), model_name, settings, [_contents(prompt) for prompt in prompts])
    run.prompts[identity].add(whole)
    aloud = TAG_NOSTREAM not in [*(arguments.get("tags") or ()), *(model.tags or ()), *getattr(arguments.get("callbacks"), "tags", ())]

    async def ask() -> tuple[Any, list[Usage]]:
        speaker, given = _Speaker(run.calls.turn), arguments
        if aloud:
            given = _with_handler(arguments, speaker)
            # Unless it is told to, ChatOpenAI asks only OpenAI's own servers for the usage of a stream.
            if getattr(model, "stream_usage", False) is None:
                given["self"] = model.model_copy(update={"stream_usage": True})
        result = await call(given)
        if aloud and not speaker.spoke:
            for answer in _answers(result):
                speaker.say(answer)
        return [whole, pack(result.generations), pack(result.llm_output)], _usages(result)

    asked, generations, output = await run.calls.model(identity, ask, has_effects=_runs_tools(arguments), task=task)
    if asked != whole:
        run.mislaid[identity].add(asked)
    if run.mislaid[identity] & run.prompts[identity]:
        raise NotDurable(
            "a node made model calls side by side that end in the same message, and the replay met them in another order."
            " Give each a node of its own, or a last message of its own"
        )
    result = LLMResult.model_construct(generations=unpack(generations), llm_output=unpack(output))
    run.answers[task] += 1
    for answer in _answers(result):
        for request in answer.tool_calls:
            run.requested |= {request["id"] or "", digest(request["name"], request["args"])}
    return result


def nested(run: GraphRun, arguments: dict[str, Any]) -> dict[str, Any]:
    """A tool's own model calls say nothing to the turn, but their tokens count."""
    # A model that wraps another reports that one's usage as its own.
    return arguments if current_step().name == MODEL else _with_handler(arguments, _Meter(run.calls.turn))


class _Speaker(BaseCallbackHandler):
    """LangChain streams a model's answer if a handler has the two tap methods."""

    run_inline = True

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self.spoke = False

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **_: Any) -> None:
        if isinstance(chunk, ChatGeneration):
            self.say(chunk.message)

    def say(self, message: BaseMessage) -> None:
        for block in message.content_blocks:
            if block["type"] == "text" and block["text"]:
                self.spoke = True
                self._turn.text(block["text"])
            elif block["type"] == "reasoning" and block.get("reasoning"):
                self.spoke = True
                self._turn.thinking(block["reasoning"])

    def tap_output_iter(self, _: object, output: Iterator[T]) -> Iterator[T]:
        return output

    def tap_output_aiter(self, _: object, output: AsyncIterator[T]) -> AsyncIterator[T]:
        return output


class _Meter(BaseCallbackHandler):
    run_inline = True

    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        for usage in _usages(response):
            self._turn.usage(*usage)


def _with_handler(arguments: dict[str, Any], handler: BaseCallbackHandler) -> dict[str, Any]:
    callbacks = arguments.get("callbacks")
    if not isinstance(callbacks, BaseCallbackManager):
        return arguments | {"callbacks": [*(callbacks or ()), handler]}
    callbacks = callbacks.copy()
    callbacks.add_handler(handler, inherit=False)
    return arguments | {"callbacks": callbacks}


def _contents(messages: list[BaseMessage]) -> list[object]:
    """LangChain gives a block a random id."""
    return [
        one.content if isinstance(one.content, str) else [part | {"id": None} if isinstance(part, dict) else part for part in one.content]
        for one in messages
    ]


def _runs_tools(arguments: dict[str, Any]) -> bool:
    """Whether the provider itself calls an MCP server."""
    kinds = [tool.get("type") for tool in arguments.get("tools") or () if isinstance(tool, dict)]
    return "mcp" in kinds or bool(arguments.get("mcp_servers") or getattr(arguments["self"], "mcp_servers", None))


def _answers(result: LLMResult) -> list[AIMessage]:
    firsts = [choices[0] for choices in result.generations if choices]
    return [first.message for first in firsts if isinstance(first, ChatGeneration) and isinstance(first.message, AIMessage)]


def _usages(result: LLMResult) -> list[Usage]:
    return [
        (
            used["input_tokens"],
            used["output_tokens"],
            used.get("input_token_details", {}).get("cache_read") or 0,
            answer.response_metadata.get("model_name") or "",
        )
        for answer in _answers(result)
        if (used := answer.usage_metadata)
    ]
