"""Random programs of branches, races and waits. Each replay must see just what the run before it saw."""

import asyncio
import itertools
import random

import pytest

from houston import OutcomeUnknown, current_step
from houston._engine import run
from houston.testing import Simulation
from houston.testing._memory import Memory

LEAVES = ["step"] * 4 + ["fail", "text", "hop", "sleep", "approve"]
FORKS = ["gather", "group", "race"] * 2


def program(chance, depth):
    kinds = chance.choices(LEAVES + FORKS if depth else LEAVES, k=chance.randint(1, 3))
    return [
        (kind, [program(chance, depth - 1) for _ in range(chance.randint(2, 3))] if kind in FORKS else chance.randint(0, 3))
        for kind in kinds
    ]


class Interpreter:
    def __init__(self, chance):
        self.chance, self.program = chance, program(chance, 2)
        self.traces, self.keys, self.tickets = [], [], itertools.count()

    async def agent(self, turn):
        self.traces.append([])
        await self.run(turn, self.program, (), self.traces[-1])
        await turn.sleep(1)

    async def work(self, fails):
        self.keys.append(current_step().key)
        await hop(self.chance.choice([0, 0, 3, 20, 60]))
        if fails:
            raise KeyError(next(self.tickets))
        return next(self.tickets)

    async def run(self, turn, operations, path, trace):
        for index, (kind, operand) in enumerate(operations):
            here = (*path, index)
            if kind in FORKS:
                branches = [self.run(turn, branch, (*here, number), trace) for number, branch in enumerate(operand)]
                trace.append((here, await fork(kind, branches)))
                continue
            try:
                trace.append((here, await self.leaf(turn, kind, operand, here)))
            except (KeyError, OutcomeUnknown) as error:
                trace.append((here, repr(error)))

    def leaf(self, turn, kind, number, here):
        match kind:
            case "step" | "fail":
                return turn.step("same", self.work, kind == "fail")
            case "text":
                return turn.text(f"{here};")
            case "sleep":
                return turn.sleep(number)
            case "approve":
                return turn.approve("same")
        return hop(number)


async def hop(rounds):
    for _ in range(rounds):
        await asyncio.sleep(0)


async def fork(kind, branches):
    if kind == "gather":
        return await asyncio.gather(*branches)
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(branch) for branch in branches]
        if kind == "race":
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            return [task.cancel() for task in tasks]


@pytest.mark.parametrize("seed", range(40))
def test_a_replay_sees_what_the_run_before_it_saw(seed, monkeypatch):
    monkeypatch.setattr(run, "_MOMENT", 0)
    for crash_at in (None, seed % 13, seed):
        interpreter = Interpreter(random.Random(seed))
        simulation = Simulation(interpreter.agent, approvals=True)
        outcome = asyncio.run(simulation._play(Memory(simulation, crash_at)))
        texts, last = outcome.text.split(";"), interpreter.traces[-1]
        assert outcome.error is None
        assert len(set(interpreter.keys)) == len(interpreter.keys) and len(set(texts)) == len(texts)
        assert all(trace == last[: len(trace)] for trace in interpreter.traces)
