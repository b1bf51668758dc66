import asyncio
import json
import operator
import random
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain.tools import ToolRuntime
from langchain_core.language_models import FakeListChatModel, FakeListLLM, ParrotFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import CachePolicy, Command, Send, interrupt
from pydantic import BaseModel

from houston import current_turn
from houston._frameworks.calls import DENIED, UNKNOWN
from houston.langgraph import invoke, run
from houston.testing import Simulation
from shops import EAGER
from world import script

PAY = ["pay", {"amount": 5}]


class Receipt(BaseModel):
    total: int
    day: date


@dataclass
class Row:
    cells: tuple[int, ...]


def chain(*nodes, **options):
    graph = StateGraph(MessagesState)
    for index, node in enumerate(nodes):
        graph.add_node(str(index), node, retry_policy=options.get("retry")).add_edge(str(index - 1) if index else START, str(index))
    return graph.compile(interrupt_before=options.get("interrupt_before"))


def simulation(graph, input="go", options=None, **script):
    return Simulation(partial(run, graph=graph, **(options or {})), input, **script)


async def replaying(turn, graph, **options):
    """Runs a graph, and then once more in a replay."""
    result = await run(turn, graph, **options)
    await turn.sleep(1)
    return result


@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_the_middleware_for_people_asks_for_approvals(mode, world, shops):
    asking = HumanInTheLoopMiddleware({"pay": True}, **({"interrupt_mode": mode} if mode == "per_call" else {}))
    graph = create_agent(shops.chat, [shops.pay], middleware=[asking], checkpointer=InMemorySaver())
    outcome = simulation(graph, script([PAY, ["pay", {"amount": 900}]]), approvals=lambda _, args: args["amount"] < 10).run()
    assert "paid 5" in outcome.result and DENIED in outcome.result
    assert (outcome.runs, len(outcome.approvals), world.effects[None, "pay 900"]) == ({"model": 2, "pay": 1}, 2, 0)


def test_a_node_that_interrupts_does_not_repeat_its_calls(shops):
    model, pay = FakeListChatModel(responses=["first", "second"]), tool(shops.pay)

    def node(state):
        draft, paid = model.invoke("Write").text, pay.invoke({"amount": 5})
        answers = interrupt(draft, response_schema=bool), interrupt("Name?", response_schema=str)
        return {"messages": [AIMessage(f"{draft}, {paid}, {answers}")]}

    outcome = simulation(chain(chain(node)), script(), approvals=False, answers=["Ada"]).run()
    assert (outcome.result, outcome.text, outcome.runs) == ("first, paid 5, (False, 'Ada')", "first", {"model": 1, "pay": 1})
    assert (outcome.approvals, outcome.questions) == ([("interrupt", {"question": "first"})], ["Name?"])


def test_an_interrupt_of_no_known_kind_needs_a_handler():
    graph = chain(lambda _: {"messages": [AIMessage(interrupt("Name?"))]})
    assert "on_interrupt=turn.ask" in simulation(graph).run().error
    assert Simulation(lambda turn: run(turn, graph, on_interrupt=turn.ask), answers=["Ada"]).run().result == "Ada"


def test_tools_that_interrupt_each_get_their_own_answer(shops):
    paid = Counter()

    def pay(amount: int) -> str:
        """Pay."""
        if not interrupt({"amount": amount}, response_schema=bool):
            return "refused"
        paid[amount] += 1
        return "paid"

    model = shops.chat.bind_tools([pay])
    graph = chain(lambda state: {"messages": [model.invoke(state["messages"])]}, ToolNode([pay]))

    async def agent(turn):
        return [message.text for message in (await invoke(turn, graph))["messages"][2:]]

    mission = Simulation(agent, script([PAY, ["pay", {"amount": 900}]]), approvals=lambda _, args: args["amount"] < 10)
    assert mission.run().result == '["paid","refused"]' and paid == {5: 1}


def test_a_retried_node_runs_again_only_the_call_that_raised(shops):
    failures = []

    def flaky() -> str:
        """Fail once."""
        if not failures:
            failures.append(1)
            raise ConnectionError("try again")
        return "fine"

    def ask(_):
        calls = [{"name": name, "args": args, "id": str(uuid.uuid4())} for name, args in (PAY, ["flaky", {}])]
        return {"messages": [AIMessage("", tool_calls=calls)]}

    outcomes = simulation(chain(ask, ToolNode([shops.pay, flaky]), retry=EAGER), script()).crash_everywhere(failures.clear)
    assert outcomes[0].runs == {"pay": 1, "flaky": 2}
    assert all(outcome.runs["pay"] <= 1 and outcome.result in ("fine", UNKNOWN) for outcome in outcomes)


def test_a_retried_node_that_asks_its_model_again_does_not_repeat_an_unknown_call(shops):
    model, pay = shops.chat.bind_tools([shops.pay]), tool(shops.pay)

    def node(state):
        result = pay.invoke(model.invoke(state["messages"]).tool_calls[0])
        if result.status == "error":
            raise ConnectionError(result.text)
        return {"messages": [result]}

    outcomes = simulation(chain(node, retry=EAGER), script([PAY])).crash_everywhere()
    assert max(outcome.runs["pay"] for outcome in outcomes) == 1 and any(UNKNOWN in (outcome.error or "") for outcome in outcomes)


def test_a_tool_that_its_nodes_timeout_cut_short_is_not_retried():
    @tool
    async def hang() -> str:
        """Hang."""
        await asyncio.Future()

    graph = StateGraph(MessagesState).add_node("tools", ToolNode([hang]), retry_policy=EAGER, timeout=0.2).add_edge(START, "tools")
    input = {"messages": [AIMessage("", tool_calls=[{"name": "hang", "args": {}, "id": "1"}])]}
    outcome = Simulation(partial(replaying, graph=graph.compile(), input=input)).run()
    assert (outcome.result, outcome.runs) == (UNKNOWN, {"hang": 1}), outcome.error


def test_a_tool_hands_off_to_another_agent(shops):
    def hand_off() -> Command:
        """Hand off."""
        return Command(goto=[Send("other", {"who": "Ada"})], graph=Command.PARENT)

    graph = StateGraph(MessagesState).add_node("first", create_agent(shops.chat, [hand_off])).add_edge(START, "first")
    graph.add_node("other", lambda state: {"messages": [AIMessage(state["who"])]})
    outcome = Simulation(partial(replaying, graph=graph.compile()), script([["hand_off", {}]])).run()
    assert (outcome.result, outcome.runs) == ("Ada", {"model": 1, "hand_off": 1}), outcome.error


def test_code_that_calls_a_tool_for_itself_gets_the_error_in_each_retry(shops):
    pay = tool(shops.pay)
    graph = chain(lambda _: {"messages": [AIMessage(pay.invoke({"amount": 5}))]}, retry=EAGER)
    outcomes = simulation(graph, script()).crash_everywhere()
    assert {(outcome.result or outcome.error[:14], outcome.runs["pay"] <= 1) for outcome in outcomes} == {
        ("paid 5", True),
        ("OutcomeUnknown", True),
    }


def test_a_replay_gives_the_same_objects(shops):
    seen = []

    @tool(response_format="content_and_artifact")
    def export() -> tuple[str, object]:
        """Export."""
        return "exported", {"receipt": Receipt(total=5, day=date(2030, 1, 2)), "rows": [Row((1, 2))], 7: b"\xff"}

    @tool
    def note(runtime: ToolRuntime) -> Command:
        """Note."""
        return Command(update={"messages": [ToolMessage("noted", tool_call_id=runtime.tool_call_id)]})

    async def agent(turn):
        seen.append((await invoke(turn, create_agent(shops.chat, [export, note])))["messages"])
        await turn.sleep(1)

    assert Simulation(agent, script([["export", {}], ["note", {}]])).run().runs == {"model": 2, "export": 1, "note": 1}
    first, second = seen
    assert first == second and first[3].text == "noted"
    assert first[2].artifact == {"receipt": Receipt(total=5, day=date(2030, 1, 2)), "rows": [Row((1, 2))], 7: b"\xff"}


@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")  # langchain-openai's own.
@pytest.mark.parametrize("way", ["tool", "provider", "node"])
def test_structured_output_is_the_result(way, shops):
    receipt = '{"total":5,"day":"2030-01-02"}'
    if way == "node":
        model = shops.chat.with_structured_output(Receipt)
        graph = chain(lambda state: {"messages": [AIMessage(model.invoke(state["messages"]).model_dump_json())]})
    else:
        graph = create_agent(shops.chat, response_format=(ToolStrategy if way == "tool" else ProviderStrategy)(Receipt))
    input = script([["Receipt", {"total": 5, "day": "2030-01-02"}]]) if way == "tool" else script(say=receipt)
    outcome = Simulation(partial(replaying, graph=graph), input).run()
    assert (outcome.result, outcome.runs) == (receipt, {"model": 1}), outcome.error


class Votes(TypedDict):
    who: str
    votes: Annotated[list[str], operator.add]


class Persona(ParrotFakeChatModel):
    def _generate(self, messages, *args, **kwargs):
        return super()._generate([AIMessage(messages[0].text)], *args, **kwargs)


def vote(who):
    return Persona().invoke([SystemMessage(who), "Vote"]).text


def test_branches_keep_their_own_answers_in_whatever_order_they_come():
    def node(state):
        time.sleep(random.random() / 50)
        return {"votes": [f"{state['who']}={vote(state['who'])}"]}

    inner = StateGraph(Votes).add_node(node).add_edge(START, "node").compile()
    graph = StateGraph(Votes).add_node("inner", lambda state: {"votes": inner.invoke(state)["votes"]})
    graph.add_conditional_edges(START, lambda _: [Send("inner", {"who": str(who)}) for who in range(40)])
    outcome = Simulation(partial(replaying, graph=graph.compile(), input={"who": ""})).run()
    assert (json.loads(outcome.result)["votes"], outcome.runs) == ([f"{who}={who}" for who in range(40)], {"model": 40})


def test_the_functional_api():
    @entrypoint()
    async def graph(names):
        return await asyncio.gather(*(task(vote)(who) for who in names))

    outcome = Simulation(partial(replaying, graph=graph, input=["a", "b"])).run()
    assert (outcome.result, outcome.runs) == ('["a","b"]', {"model": 2})


def test_calls_that_a_replay_cannot_tell_apart_never_swap_answers():
    orders = iter(["ab", "ba"])
    graph = chain(lambda _: {"messages": [AIMessage(vote(who)) for who in next(orders)]})
    assert "in another order" in Simulation(partial(replaying, graph=graph)).run().error


def test_an_agent_inside_a_tool_is_part_of_its_step(shops):
    inner = create_agent(shops.chat, [shops.pay])

    def expert(question: str) -> str:
        """Ask an expert."""
        return inner.invoke({"messages": [question]})["messages"][-1].text

    graph = create_agent(shops.chat, [expert])
    outcome = Simulation(partial(replaying, graph=graph), script([["expert", {"question": "why"}]])).run()
    assert (outcome.text, outcome.runs, outcome.usage.input_tokens) == ("One moment. Results: You said why", {"model": 2, "expert": 1}, 30)
    assert "needs an approval" in simulation(graph, script([["expert", {"question": script([PAY])}]]), {"approve": "pay"}).run().error


def test_a_graph_inside_a_tool_cannot_interrupt(shops):
    def expert() -> str:
        """Ask an expert."""
        return chain(lambda _: interrupt("Sure?", response_schema=bool)).invoke({"messages": []})

    assert "inside a tool called interrupt()" in simulation(create_agent(shops.chat, [expert]), script([["expert", {}]])).run().error


async def blocking(_):
    vote("a")


def on_a_bare_thread(_, config):
    with ThreadPoolExecutor() as threads:
        threads.submit(Persona().invoke, "Vote", config).result()


@pytest.mark.parametrize(
    ("agent", "words"),
    [
        (partial(run, graph=chain(blocking)), "Await ainvoke"),
        (partial(run, graph=chain(lambda _: FakeListLLM(responses=["a"]).invoke("Vote"))), "FakeListLLM cannot be made a step"),
        (partial(run, graph=chain(on_a_bare_thread)), "Persona cannot be made a step"),
        (partial(run, graph=chain(lambda _: {}, interrupt_before=["0"])), "breakpoint before '0'"),
        (lambda _: chain(lambda _: vote("a")).ainvoke({"messages": []}), "outside a step"),
    ],
)
def test_what_cannot_be_durable_is_an_error(agent, words):
    error = Simulation(agent).run().error
    assert error.startswith("NotDurable") and words in error


def test_a_provider_that_runs_tools_is_not_asked_twice():
    model = FakeListChatModel(responses=["done"]).bind(tools=[{"type": "mcp"}])
    outcomes = simulation(chain(lambda _: {"messages": [model.invoke("Pay")]}, retry=EAGER)).crash_everywhere()
    assert max(outcome.runs["model"] for outcome in outcomes) == 1 and any(outcome.error for outcome in outcomes)


def test_a_model_that_is_tagged_nostream_says_nothing():
    model = FakeListChatModel(responses=["secret"]).with_config(tags=["nostream"])
    outcome = simulation(chain(lambda _: {"messages": [model.invoke("Route")]})).run()
    assert (outcome.result, outcome.text) == ("secret", "")


def test_a_failed_model_call_is_replayed_and_falls_back(world, shops):
    model = shops.chat.with_fallbacks([FakeListChatModel(responses=["spare"])])
    graph = chain(lambda state: {"messages": [model.invoke(state["messages"])]})
    assert (Simulation(partial(replaying, graph=graph), script(status=429)).run().result, len(world.requests)) == ("spare", 1)


def test_outside_a_turn_nothing_changes():
    model = FakeListChatModel(responses=["ab"])
    assert (model.invoke("Hi").text, [chunk.text for chunk in model.stream("Hi")]) == ("ab", ["a", "b"])


def test_a_state_need_not_be_serializable():
    class State(BaseModel, arbitrary_types_allowed=True):
        thing: object
        answer: str = ""

    thing = object()
    graph = StateGraph(State).add_node("ask", lambda _: {"answer": interrupt("Name?", response_schema=str)}).add_edge(START, "ask")

    async def agent(turn):
        return await invoke(turn, graph.compile(), {"thing": thing}) == {"thing": thing, "answer": "Ada"}

    assert Simulation(agent, answers=["Ada"]).run().result == "true"


def test_a_nodes_own_step_and_failed_call_are_not_repeated_after_an_interrupt():
    @tool
    def send() -> str:
        """Send."""
        raise TimeoutError

    async def node(_):
        await current_turn().step("charge", int)
        with pytest.raises(TimeoutError):
            await send.ainvoke({})
        interrupt("Sure?", response_schema=bool)

    outcome = simulation(chain(node), approvals=True).run()
    assert (outcome.error, outcome.runs) == (None, {"charge": 1, "send": 1})


def test_a_node_that_calls_otherwise_after_an_interrupt_does_not_pay_twice(shops):
    def node(state):
        state["messages"].append(AIMessage("Paying"))
        tool(shops.pay).invoke({"amount": len(state["messages"])})
        interrupt("Sure?", response_schema=bool)

    outcome = simulation(chain(node), script(), approvals=True).run()
    assert outcome.runs == {"pay": 1} and "did not call 'pay' as it had before" in outcome.error


class Viewer(ParrotFakeChatModel):
    def _generate(self, messages, *args, **kwargs):
        return super()._generate([AIMessage(messages[-1].content[0]["url"])], *args, **kwargs)


@pytest.mark.parametrize("way", ["steps of branches", "images in a node"])
def test_calls_that_a_replay_meets_in_another_order_keep_their_results(way):
    delays = iter([0, 0.03, 0.03, 0])

    async def own(who):
        await asyncio.sleep(next(delays))
        if way == "steps of branches":
            return who + await current_turn().step("who", lambda: who)
        return who + (await Viewer().ainvoke([HumanMessage([{"type": "image", "url": who}])])).text

    async def node(state):
        return {"votes": await asyncio.gather(*map(own, state["who"]))}

    sends = [Send("node", {"who": who}) for who in ("ab" if way == "steps of branches" else ["ab"])]
    graph = StateGraph(Votes).add_node(node).add_conditional_edges(START, lambda _: sends)
    outcome = Simulation(partial(replaying, graph=graph.compile(), input={"who": ""})).run()
    assert json.loads(outcome.result)["votes"] == ["aa", "bb"]


def test_a_replay_does_not_meet_a_subgraphs_cache():
    inner = StateGraph(MessagesState).add_node("vote", lambda _: {"messages": [vote("a")]}, cache_policy=CachePolicy(key_func=lambda _: ""))
    outcome = Simulation(partial(replaying, graph=chain(inner.add_edge(START, "vote").compile(cache=InMemoryCache())))).run()
    assert outcome.result == "a", outcome.error


def test_each_call_of_a_subgraph_in_one_node_has_its_own_tool_call(shops):
    inner = chain(
        lambda _: {"messages": [tool(shops.pay).invoke({"amount": 5})]}, lambda _: interrupt("More?", response_schema=bool) and {}
    )
    graph = chain(lambda _: {"messages": [",".join(inner.invoke({"messages": []})["messages"][-1].text for _ in range(3))]})
    outcome = simulation(graph, script(), approvals=True).run()
    assert (outcome.result, outcome.runs) == ("paid 5,paid 5,paid 5", {"pay": 3}), outcome.error
