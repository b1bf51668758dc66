import asyncio
from datetime import date
from functools import partial

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, ApprovalRequired, BinaryContent, ModelRetry, RunContext, Tool, ToolReturn
from pydantic_ai.capabilities import Hooks, NativeTool, ProcessHistory
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.native_tools import MCPServerTool

from houston import Message, current_turn
from houston._frameworks.calls import DENIED
from houston.pydantic_ai import run
from houston.testing import Simulation
from world import script

PAYMENTS = script([["pay", {"amount": 5}], ["pay", {"amount": 900}]])


class Receipt(BaseModel):
    total: int
    day: date


async def replaying(turn, agent, **options):
    """Runs an agent, and then once more in a replay."""
    result = await run(turn, agent, **options)
    await turn.sleep(1)
    return result


@pytest.mark.parametrize("way", ["declared", "raised", "declared and named"])
def test_its_own_approvals_are_asked_once(way, world, shops):
    def pay(ctx: RunContext, amount: int) -> str:
        if not ctx.tool_call_approved:
            raise ApprovalRequired
        return shops.pay(amount)

    agent = Agent(shops.model, tools=[Tool(pay, requires_approval=way != "raised")])
    durable = partial(run, agent=agent, approve=["pay"] if "named" in way else [])
    outcome = Simulation(durable, PAYMENTS, approvals=lambda _, args: args["amount"] < 10).run()
    assert "paid 5" in outcome.result and DENIED in outcome.result
    assert (len(outcome.approvals), world.effects[None, "pay 5"], world.effects[None, "pay 900"]) == (2, 1, 0)


def test_a_replay_gives_the_same_objects(shops):
    seen = []
    returned = ToolReturn(Receipt(total=5, day=date(2030, 1, 2)), metadata=BinaryContent(b"\xff", media_type="image/png"))

    def export() -> ToolReturn:
        return returned

    def fussy() -> str:
        raise ModelRetry("Ask nicely")

    hooks = Hooks(
        after_model_request=lambda ctx, *, request_context, response: seen.append(response) or response,
        after_tool_execute=lambda ctx, *, call, tool_def, args, result: seen.append(result) or result,
    )
    agent = Agent(shops.model, tools=[export, fussy], capabilities=[hooks])
    outcome = Simulation(partial(replaying, agent=agent), script([["export", {}], ["fussy", {}]])).run()
    assert outcome.runs == {"model": 2, "export": 1, "fussy": 1} and "Ask nicely" in outcome.result
    assert len(seen) == 6 and seen[:3] == seen[3:] and seen[1] == returned


def test_structured_output_is_the_result(shops):
    input, receipt = script([["final_result", {"total": 5, "day": "2030-01-02"}]]), '{"total":5,"day":"2030-01-02"}'
    assert Simulation(partial(replaying, agent=Agent(shops.model, output_type=Receipt)), input).run().result == receipt
    assert Simulation(partial(run, agent=Agent(shops.model)), input, output_schema=Receipt.model_json_schema()).run().result == receipt


def test_an_output_function_is_a_step(world, shops):
    agent = Agent(shops.model, output_type=shops.pay)
    outcome = Simulation(partial(replaying, agent=agent, approve="pay"), script([["final_result", {"amount": 5}]]), approvals=True).run()
    assert (outcome.result, outcome.approvals, world.effects[None, "pay 5"]) == ("paid 5", [("pay", {"amount": 5})], 1)


def test_a_follow_up_keeps_the_system_prompt(world, shops):
    history = [Message("user", "Hello"), Message("assistant", "Hi")]
    Simulation(partial(run, agent=Agent(shops.model, system_prompt="Be kind.")), "Bye", history=history).run()
    assert [message["content"] for message in world.requests[0]["messages"]] == ["Be kind.", "Hello", "Hi", "Bye"]


def test_runs_side_by_side_and_an_event_handler(shops):
    events = []

    async def watch(_, stream):
        events.extend([event async for event in stream])

    async def both(turn):
        agent = Agent(shops.model)
        return await asyncio.gather(replaying(turn, agent, prompt="a"), replaying(turn, agent, prompt="b", event_stream_handler=watch))

    outcome = Simulation(both).run()
    assert (outcome.result, outcome.runs) == ('["You said a","You said b"]', {"model": 2}) and "You said b" in str(events)


def test_a_model_that_cannot_stream():
    agent = Agent(FunctionModel(lambda *_: ModelResponse([ThinkingPart("Hm."), TextPart("Yes.")])))
    outcome = Simulation(partial(replaying, agent=agent, stream=False), "go").run()
    assert (outcome.result, outcome.text, outcome.thinking) == ("Yes.", "Yes.", "Hm.")


def test_a_provider_that_runs_tools_is_not_asked_twice():
    server = NativeTool(MCPServerTool(id="shop", url="http://127.0.0.1:1"))
    agent = Agent(FunctionModel(lambda *_: ModelResponse([TextPart("Paid.")])), capabilities=[server])
    outcomes = Simulation(partial(run, agent=agent, stream=False), "go").crash_everywhere()
    assert outcomes[0].result == "Paid." and max(outcome.runs["model"] for outcome in outcomes) == 1


def test_a_providers_error_keeps_its_class(shops):
    error = Simulation(partial(run, agent=Agent(shops.model)), script(status=429)).run().exception
    assert isinstance(error, ModelHTTPError) and error.status_code == 429, repr(error)


def test_a_model_call_outside_steps_is_an_error_that_names_the_cure(world, shops):
    helper = Agent(shops.model)

    def summarizing(ask):
        async def summarize(messages):
            await ask("Summarize")
            return messages

        return Simulation(partial(replaying, agent=Agent(shops.model, capabilities=[ProcessHistory(summarize)])), "go").run()

    assert summarizing(helper.run).error.startswith("NotDurable: a model was called outside a step") and not world.requests
    assert summarizing(lambda prompt: run(current_turn(), helper, prompt)).runs == {"model": 2}
    assert asyncio.run(helper.run("outside a turn")).output == "You said outside a turn"


def test_an_agent_inside_a_tool_is_part_of_its_step(shops):
    async def expert(ctx: RunContext, question: str) -> str:
        return (await Agent(shops.model).run(question, usage=ctx.usage)).output

    outcome = Simulation(partial(replaying, agent=Agent(shops.model, tools=[expert])), script([["expert", {"question": "why"}]])).run()
    assert (outcome.text, outcome.runs) == ("One moment. Results: You said why", {"model": 2, "expert": 1})
