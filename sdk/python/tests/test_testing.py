import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from houston import DelegateFailed, Message, SignalTimeout
from houston.testing import Simulation, Unscripted


def test_the_turn_has_what_the_script_gives():
    async def agent(turn):
        (attachment,) = turn.attachments
        return [turn.input, turn.metadata, turn.output_schema, await turn.history(), attachment.media_type, await attachment.read_text()]

    script = {"metadata": {"a": "b"}, "output_schema": {}, "history": [Message("user", "hi")], "attachments": {"a.txt": "x"}}
    assert Simulation(agent, "in", **script).run().result == '["in",{"a":"b"},{},[{"role":"user","content":"hi"}],"text/plain","x"]'


def test_waits_are_answered_from_the_script():
    async def agent(turn):
        verdicts = [await turn.approve("pay", {"amount": amount}) for amount in (10, 1000)]
        signals = [await turn.wait_for_signal("Paid"), await turn.wait_for_signal("paid")]
        with pytest.raises(SignalTimeout):
            await turn.wait_for_signal("paid", timedelta(days=1))
        with pytest.raises(DelegateFailed, match="broke"):
            await turn.delegate("broken", "")
        await turn.sleep(datetime(2030, 1, 4, tzinfo=UTC))
        return [verdicts, signals, await turn.ask("Who?"), await turn.delegate("loud", {"a": 1})]

    outcome = Simulation(
        agent,
        approvals=lambda name, args: args["amount"] < 100,
        signals={"paid": [1, None]},
        answers={"Who?": "Ada"},
        children={"loud": str.upper, "broken": Exception("broke")},
        now=datetime(2030, 1, 1, tzinfo=UTC),
    ).run()
    assert outcome.result == r'[[true,false],[1,null],"Ada","{\"A\":1}"]'
    assert outcome.approvals == [("pay", {"amount": 10}), ("pay", {"amount": 1000})]
    assert (outcome.questions, outcome.waited) == (["Who?"], timedelta(days=3))


def test_sleeps_side_by_side_share_the_clock():
    async def agent(turn):
        await asyncio.gather(turn.sleep(10), turn.sleep(30), turn.sleep(20))

    assert Simulation(agent).run().waited == timedelta(seconds=30)


@pytest.mark.parametrize(
    ("agent", "needed"),
    [
        (lambda turn: turn.approve("x"), "approvals"),
        (lambda turn: turn.ask("x"), "answers"),
        (lambda turn: turn.wait_for_signal("x"), "signals"),
        (lambda turn: turn.delegate("x", ""), "children"),
    ],
)
def test_a_wait_with_no_answer_says_what_to_add(agent, needed):
    with pytest.raises(Unscripted, match=f"'x'.*`{needed}`"):
        Simulation(agent).run()


def test_crashes_find_an_effect_outside_a_step():
    sent, counts = [], []

    async def agent(turn):
        sent.append("email")
        await turn.step("log", int, idempotent=True)
        counts.append(len(sent))

    Simulation(agent).crash_everywhere(before_each=sent.clear)
    assert counts == [1, 2, 2, 2, 2]


def test_people_are_served_as_the_server_serves_them(pool):
    async def agent(turn):
        async def check():
            if await turn.approve("check"):
                order.append(await turn.step("check", str, "checked"))

        async def ask(question):
            order.append(await turn.ask(question))

        order = []
        await asyncio.gather(ask("Who?"), ask("Where?"), check())
        return order

    with pool.served(agent):
        still_asking = pool.client.wait(pool.client.approve(pool.run()))
        real = pool.client.wait(pool.client.answer(still_asking, "Ada"))
    simulated = Simulation(agent, approvals=True, answers=["Ada", "unused"]).run()
    assert simulated.result == real.result == '["checked","Ada","Ada"]'
    assert simulated.questions == ["Who?", "Where?"]
