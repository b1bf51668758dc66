import asyncio
import contextlib
import time

import pytest

from houston import Steered
from houston._engine import replay
from houston.testing import Simulation


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(replay, "PATIENCE", 0.2)


def changing(old, new):
    """An agent that is deployed anew while it sleeps."""
    versions = [new, old]

    async def agent(turn):
        for name, *args in versions.pop():
            await turn.step(name, str, *args)
        if versions or new:
            await turn.sleep(1)

    return agent


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ([("b",), ("a", 10)], "called 'a' here before, and has now called 'b'."),
        ([("c",), ("a", 10), ("b",)], "called 'a' here before, and has now called 'c'."),
        ([("a", 1000), ("b",)], "called 'a' here before, and has now called 'a' with other arguments."),
        ([("a", 10)], "called 'b' here before, and has now called 'sleep'."),
        ([], "called 'a' here before, and has now returned."),
    ],
)
def test_changed_code_fails_and_names_the_step(new, message):
    outcome = Simulation(changing([("a", 10), ("b",)], new)).run()
    assert message in outcome.error
    assert outcome.runs == {"a": 1, "b": 1}


def test_slow_code_between_steps_is_no_change():
    async def agent(turn):
        await turn.step("a", int)
        await asyncio.sleep(0.35)
        await turn.step("b", int)
        await turn.sleep(1)

    assert Simulation(agent).run().error is None


def test_branches_meet_their_results_in_the_same_order_in_a_replay():
    orders = []

    async def agent(turn):
        order, tickets = [], iter(range(100))

        async def branch(name, delay, hops):
            await turn.step(name, asyncio.sleep, delay)
            for _ in range(hops):
                await asyncio.sleep(0)
            # All branches make the same call here, so only their order tells them apart.
            order.append((name, await turn.step("ticket", lambda: next(tickets))))

        await asyncio.gather(branch("slow", 0.03, 0), branch("many hops", 0, 6), branch("few hops", 0, 0))
        orders.append(order)
        await turn.sleep(1)

    assert Simulation(agent).run().error is None
    assert orders[0] == orders[1] and orders[0][-1][0] == "slow"


def test_a_race_has_the_same_winner_in_a_replay():
    winners = []

    async def agent(turn):
        tasks = [asyncio.create_task(turn.step(name, asyncio.sleep, delay, name)) for name, delay in [("tortoise", 60), ("hare", 0)]]
        (winner,), (loser,) = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        loser.cancel()
        winners.append(winner.result())
        await turn.sleep(1)

    outcome = Simulation(agent).run()
    assert (winners, outcome.runs, outcome.error) == (["hare", "hare"], {"tortoise": 1, "hare": 1}, None)


def test_a_step_that_asyncio_timed_out_does_so_in_a_replay_too():
    async def agent(turn):
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(turn.step("slow", asyncio.sleep, 60, idempotent=True, retries=3), 0.02)
        await turn.sleep(1)
        return "went on"

    outcome = Simulation(agent).run()
    assert (outcome.result, outcome.runs) == ("went on", {"slow": 1})


def test_catching_everything_defeats_no_suspension():
    async def agent(turn):
        try:
            while True:
                with contextlib.suppress(BaseException):
                    approved = await turn.approve("go")
                    break
                with contextlib.suppress(BaseException):
                    await turn.step("sneak", int)
                with contextlib.suppress(BaseException):
                    await turn.text("sneak")
                if not next(rounds, None):
                    return "gave up"
        finally:
            await turn.step("clean up", int)
        return approved

    rounds = iter(range(1, 5))
    outcome = Simulation(agent, approvals=True).run()
    assert (outcome.result, outcome.text, outcome.runs) == ("true", "", {"clean up": 1})


def test_a_wait_lets_a_running_step_end_first():
    async def agent(turn):
        return await asyncio.gather(turn.ask("Who?"), turn.step("slow", asyncio.sleep, 0.05, "done"), turn.approve("go"))

    outcome = Simulation(agent, answers=["Ada"], approvals={"go": False}).run()
    assert (outcome.result, outcome.runs) == ('["Ada","done",false]', {"slow": 1})


def test_time_and_chance_are_the_same_in_a_replay():
    seen = []

    async def agent(turn):
        first = await turn.now(), turn.uuid(), turn.random()
        await turn.step("draws too", turn.uuid)
        seen.append((*first, turn.uuid()))
        await turn.sleep(60)
        return (await turn.now() - first[0]).seconds

    assert Simulation(agent).run().result == "60"
    assert seen[0] == seen[1] and seen[0][1] != seen[0][3] and 0 <= seen[0][2] < 1


def test_files_and_messages_read_the_same_in_a_replay():
    async def agent(turn):
        before = await turn.files.read_text("count")
        await turn.files.write("count", str(int(before) + 1))
        await turn.files.remove("old")
        said = [await turn.messages()]
        for _ in range(2):
            with contextlib.suppress(Steered):
                await turn.sleep(60, steerable=True)
            said.append(await turn.messages())
        with pytest.raises(FileNotFoundError):
            await turn.files.read("old")
        return [before, said, await turn.files.list()]

    for outcome in Simulation(agent, files={"count": "\ufeff1", "old": ""}, steers=["one", "two"]).crash_everywhere():
        assert outcome.result == '["1",[[],["one"],["two"]],[{"path":"count","size":1}]]'
        assert outcome.files == {"count": b"2"}


def test_a_step_costs_the_same_after_ten_thousand():
    async def nothing():
        pass

    async def agent(turn):
        thousands.append([])
        for _ in range(10):
            began = time.process_time()
            for _ in range(1000):
                await turn.step("step", nothing)
            thousands[-1].append(time.process_time() - began)
        await turn.sleep(1)

    thousands = []
    assert Simulation(agent).run().runs == {"step": 10_000}
    live, replayed = thousands
    assert min(live[-3:]) < 3 * min(live[:3]) and min(replayed[-3:]) < 3 * min(replayed[:3])
