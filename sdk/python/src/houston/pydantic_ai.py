"""Makes an agent of Pydantic AI durable. See docs/frameworks.md."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic_ai import (
    Agent,
    BinaryContent,
    DeferredToolRequests,
    DeferredToolResults,
    RunContext,
    StructuredDict,
    ToolDenied,
    messages,
    models,
)
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, ReinjectSystemPrompt
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter, ModelRequest, ModelResponse, UserContent
from pydantic_ai.models import CompletedStreamedResponse, Model, ModelRequestContext, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.native_tools import MCPServerTool
from pydantic_ai.output import OutputContext
from pydantic_ai.settings import ModelSettings
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset
from pydantic_ai.usage import RequestUsage

from houston._errors import OutcomeUnknown
from houston._frameworks import attachments
from houston._frameworks.calls import UNKNOWN, Calls, Denied, NotDurable, Tools, Usage, replayed, roomy_executor
from houston._frameworks.values import pack, unpack
from houston._turn import Turn

__all__ = ["NotDurable", "run"]

Output = TypeVar("Output")

_threads = roomy_executor()


async def run(
    turn: Turn,
    agent: AbstractAgent[Any, Output],
    prompt: str | Sequence[UserContent] | None = None,
    *,
    approve: Tools = (),
    idempotent: Tools = (),
    stream: bool = True,
    **options: Any,
) -> Output:
    """Run the agent with each model call and each tool call as a step, and return its output.

    Args:
        prompt: The default is the turn's input, with its attachments, history, instructions and output schema.
        approve: The tools that a person must approve, besides those that the agent itself marks.
        idempotent: The tools that may run again if a crash cuts them short.
        stream: False for a model that cannot stream.
        options: For `agent.run`, such as `deps`.
    """
    calls = Calls(turn, prompt if isinstance(prompt, str) else None, approve, idempotent)
    capabilities = [_Durable(calls, stream), *(options.pop("capabilities", None) or ())]
    if prompt is None:
        prompt = await _prompt(turn)
        if "message_history" not in options and (history := await _history(turn)):
            options["message_history"] = history
            capabilities.append(ReinjectSystemPrompt())  # Pydantic AI expects a history to have it.
        options.setdefault("instructions", turn.instructions or None)
        if agent.output_type is str and isinstance(turn.output_schema, dict) and turn.output_schema.get("type") == "object":
            options.setdefault("output_type", StructuredDict(turn.output_schema))
    options = {"run_id": calls.id, "conversation_id": turn.conversation_id or None} | options
    with Agent.using_thread_executor(_threads):
        output: Output = (await agent.run(prompt, capabilities=capabilities, infer_name=False, **options)).output
    return output


async def _prompt(turn: Turn) -> str | list[UserContent]:
    parts: list[UserContent] = [turn.input] if turn.input else []
    for attachment in turn.attachments:
        content = await attachments.read(attachment)
        parts.append(content if isinstance(content, str) else BinaryContent(content, media_type=attachment.media_type))
    return parts if turn.attachments else turn.input


async def _history(turn: Turn) -> list[ModelMessage]:
    return [
        ModelRequest([messages.UserPromptPart(one.content)]) if one.role == "user" else ModelResponse([messages.TextPart(one.content)])
        for one in await turn.history()
        if one.content
    ]


@dataclass
class _Durable(AbstractCapability[Any]):
    calls: Calls
    stream: bool

    def get_ordering(self) -> CapabilityOrdering:
        # Another capability's wrapper may answer a call itself, which one inside it would never see.
        return CapabilityOrdering(position="outermost")

    def get_wrapper_model(self, model: Model) -> Model:
        return _Model(model, self.calls, self.stream)

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _Toolset(toolset, self.calls)

    async def wrap_output_process(
        self, ctx: RunContext[Any], *, output_context: OutputContext, output: Any, handler: Callable[[Any], Awaitable[Any]]
    ) -> Any:
        """An output function is a tool that ends the run."""
        if not output_context.has_function or ctx.partial_output:
            return await handler(output)
        args = output_context.tool_call.args_as_dict() if output_context.tool_call else {"output": output}
        return await _call_tool(self.calls, ctx, output_context.function_name or "output", args, lambda: handler(output))

    async def handle_deferred_tool_calls(self, ctx: RunContext[Any], *, requests: DeferredToolRequests) -> DeferredToolResults | None:
        denials = await asyncio.gather(*(self.calls.denial(call.tool_name, call.args_as_dict()) for call in requests.approvals))
        verdicts = zip(requests.approvals, denials, strict=True)
        results = DeferredToolResults(approvals={call.tool_call_id: ToolDenied(denial) if denial else True for call, denial in verdicts})
        return results if denials else None


@dataclass
class _Toolset(WrapperToolset[Any]):
    calls: Calls

    async def call_tool(self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]) -> Any:
        try:
            return await _call_tool(self.calls, ctx, name, tool_args, lambda: self.wrapped.call_tool(name, tool_args, ctx, tool))
        except OutcomeUnknown:
            raise ToolFailed(UNKNOWN) from None  # ModelRetry would ask the model to try again.
        except Denied as denial:
            raise ToolFailed(str(denial)) from None


async def _call_tool(calls: Calls, ctx: RunContext[Any], name: str, args: dict[str, Any], fn: Callable[[], Awaitable[object]]) -> Any:
    async def call(key: str) -> Any:
        if not ctx.tool_call_approved:
            await calls.approval(key, name, args)
        return await calls.perform(key, name, args, fn)

    # The arguments follow from the stored answer that asked for the call, but their defaults may be the time or random.
    return await calls.tool(name, [ctx.run_step, ctx.tool_call_id], call, request=ctx.run_step)


class _Model(WrapperModel):
    """A run makes one model call at a time, so their order tells them apart, and a prompt may hold the time."""

    def __init__(self, wrapped: Model, calls: Calls, stream: bool) -> None:
        super().__init__(wrapped)
        self._calls, self._stream = calls, stream

    async def request(
        self, messages: list[ModelMessage], model_settings: ModelSettings | None, model_request_parameters: ModelRequestParameters
    ) -> ModelResponse:
        return await self._request(messages, model_settings, model_request_parameters, None)

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncIterator[StreamedResponse]:
        response = await self._request(messages, model_settings, model_request_parameters, run_context)
        yield CompletedStreamedResponse(response, model_request_parameters=model_request_parameters, replay_events=True)

    async def compact_messages(self, request_context: ModelRequestContext, *, instructions: str | None = None) -> ModelResponse:
        return await self._step("compact", lambda: self.wrapped.compact_messages(request_context, instructions=instructions), False)

    async def count_tokens(
        self, messages: list[ModelMessage], model_settings: ModelSettings | None, model_request_parameters: ModelRequestParameters
    ) -> RequestUsage:
        async def count() -> tuple[Any, list[Usage]]:
            return pack(await self.wrapped.count_tokens(messages, model_settings, model_request_parameters)), []

        usage: RequestUsage = unpack(await self._calls.model("count", count, has_effects=False))
        return usage

    async def _request(
        self, history: list[ModelMessage], settings: ModelSettings | None, parameters: ModelRequestParameters, ctx: RunContext[Any] | None
    ) -> ModelResponse:
        turn = self._calls.turn

        async def ask() -> ModelResponse:
            if not self._stream:
                response = await self.wrapped.request(history, settings, parameters)
                for part in response.parts:
                    await _say(turn, part)
                return response
            async with self.wrapped.request_stream(history, settings, parameters, ctx) as events:
                async for event in events:
                    if isinstance(event, messages.PartStartEvent):
                        await _say(turn, event.part)
                    elif isinstance(event, messages.PartDeltaEvent):
                        await _say(turn, event.delta)
            return events.get()

        return await self._step("request", ask, any(isinstance(tool, MCPServerTool) for tool in parameters.native_tools))

    async def _step(self, kind: str, ask: Callable[[], Awaitable[ModelResponse]], has_effects: bool) -> ModelResponse:
        async def stored() -> tuple[Any, list[Usage]]:
            response = await ask()
            used = response.usage
            usage = used.input_tokens, used.output_tokens, used.cache_read_tokens, response.model_name or ""
            return ModelMessagesTypeAdapter.dump_json([response]).decode(), [usage]

        (response,) = ModelMessagesTypeAdapter.validate_json(await self._calls.model(kind, stored, has_effects=has_effects))
        assert isinstance(response, ModelResponse)
        return response


async def _say(turn: Turn, piece: object) -> None:
    match piece:
        case messages.TextPart(content=text) | messages.TextPartDelta(content_delta=text) if text:
            await turn.text(text)
        case messages.ThinkingPart(content=thought) | messages.ThinkingPartDelta(content_delta=thought) if thought:
            await turn.thinking(thought)


@dataclass
class _OnlyInSteps:
    """Each of Pydantic AI's models tests ALLOW_MODEL_REQUESTS before a request, whichever agent or hook makes that."""

    allowed: bool

    def __bool__(self) -> bool:
        if replayed():
            raise NotDurable(
                "a model was called outside a step, and each replay would call it again."
                " Run its agent with houston.pydantic_ai.run(current_turn(), agent, prompt), or call it in turn.step"
            )
        return bool(self.allowed)


models.ALLOW_MODEL_REQUESTS = _OnlyInSteps(models.ALLOW_MODEL_REQUESTS)  # type: ignore[assignment]
