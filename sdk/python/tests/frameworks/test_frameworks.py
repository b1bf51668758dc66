"""What holds for every framework."""

import json
import os
import re
import runpy
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from houston import Message
from houston._frameworks.calls import DENIED, UNKNOWN
from houston.testing import Simulation
from houston.testing._memory import Memory
from pools import Pool, process, serving
from server import SDK
from shops import KINDS
from world import script

LOOK, PAY = ["look", {"item": "tea"}], ["pay", {"amount": 5}]
PRICE = {"price": 3}

each_kind = pytest.mark.parametrize("kind", KINDS)


def results(text):
    """What the model was told. The frameworks space JSON differently, and Pydantic AI gives a failure as an object."""
    parts = [json.loads(part) if part.startswith("{") else part for part in text.removeprefix("Results: ").split(" | ")]
    return [part.get("error", part) if isinstance(part, dict) else part for part in parts]


def folded(frames):
    text = ""
    for frame in frames:
        text = frame.data.partial if frame.type == "sync" else text + frame.data if frame.type == "text" else text
    return text


@pytest.mark.timeout(180)
def test_kill_9(pool, world, shops, tmp_path):
    """One worker dies with a mission of each kind at each point, since a takeover takes five seconds."""
    points = ["model 0", "model 1", "look", "pay 5", "between 3"]
    world.holds |= {(f"{kind} {point}", point) for kind in KINDS for point in points}
    env = pool.env(tmp_path, PYTHONPATH=str(SDK / "src"), PYTHONPYCACHEPREFIX=sys.pycache_prefix or "", PYTHONDONTWRITEBYTECODE="")
    with process(sys.executable, SDK / "tests/frameworks/shops.py", pool.name, world.url, env=env):
        missions = {
            (kind, point): pool.client.start(pool.name, script([LOOK], [PAY], kind=kind, name=f"{kind} {point}"))
            for kind in KINDS
            for point in points
        }
        for _ in missions:
            assert world.held.acquire(timeout=120), world.holds - world.effects.keys()
        for (_, point), mission in missions.items():
            if point.startswith("model"):
                with closing(pool.client.events(mission)) as frames:
                    seen = []
                    while folded(seen) != "One moment. " * int(point[-1]) + "One ":
                        seen.append(next(frames))
    with pool.served(shops.agent):
        ended = {key: pool.client.wait(mission, timeout=30) for key, mission in missions.items()}

    for (kind, point), mission in ended.items():
        name, frames = f"{kind} {point}", list(pool.client.events(mission, 0))
        assert results(mission.result) == [PRICE, UNKNOWN if point == "pay 5" else "paid 5"], (name, mission)
        assert folded(frames) == "One moment. " * 2 + mission.result, name
        effects = ["look", "pay 5", "model 0", "model 1", "model 2"]
        assert [world.effects[name, one] for one in effects] == [2 if one == point != "pay 5" else 1 for one in effects], name
        assert (mission.usage.output_tokens, mission.usage.cached_tokens) == (9, 6), name
        assert {(one.data.name, json.dumps(one.data.args)) for one in frames if one.type == "tool_start"} == {
            (tool, json.dumps(args)) for tool, args in (LOOK, PAY)
        }, name
        paid = next(one.data for one in frames if one.type == "tool_end" and one.data.name == "pay")
        assert paid.is_error if point == "pay 5" else paid.content == '"paid 5"', (name, paid)


@each_kind
def test_a_crash_anywhere_pays_at_most_once(kind, shops):
    outcomes = Simulation(shops.agent, script([LOOK, PAY], kind=kind, approve=["pay"]), approvals=True).crash_everywhere()
    for outcome in outcomes:
        assert outcome.runs["pay"] <= 1 and outcome.approvals == [("pay", {"amount": 5})], outcome.crash
        assert results(outcome.result) in ([PRICE, "paid 5"], [PRICE, UNKNOWN]), outcome.crash
        assert (outcome.text, outcome.usage.input_tokens) == ("One moment. " + outcome.result, 20), outcome.crash
    assert UNKNOWN not in outcomes[0].result and any(UNKNOWN in outcome.result for outcome in outcomes)


@each_kind
def test_a_person_decides_each_call(kind, pool, world, shops):
    with pool.served(shops.agent):
        asking = pool.run(script([PAY], [["pay", {"amount": 900}]], kind=kind, approve=" Pay"))
        assert [(step.tool, step.args) for step in asking.pending_interaction.steps] == [("pay", {"amount": 5})]
        asking = pool.client.wait(pool.client.approve(asking))
        mission = pool.client.wait(pool.client.decline(asking, input="Too much."))
    assert results(mission.result) == ["paid 5", f"{DENIED}\nThe user said: Too much."]
    assert (world.effects[None, "pay 5"], world.effects[None, "pay 900"], len(world.requests)) == (1, 0, 3)


@pytest.mark.parametrize("kind", ["create_agent", "tool_node", "pydantic_ai"])
def test_tools_run_side_by_side(kind, pool, world, shops, monkeypatch):
    """There are more of them than an event loop's usual threads."""
    together, arrive = threading.Barrier(34, timeout=30), world.arrive
    monkeypatch.setattr(world, "arrive", lambda name, point: together.wait() if point.startswith("pay") else arrive(name, point))
    with pool.served(shops.agent):
        mission = pool.run(script([["pay", {"amount": amount}] for amount in range(34)], kind=kind))
    assert results(mission.result) == [f"paid {amount}" for amount in range(34)]


@pytest.mark.parametrize("kind", ["create_agent", "tool_node", "pydantic_ai"])
def test_equal_calls_each_run_and_bad_arguments_go_back_to_the_model(kind, shops):
    outcome = Simulation(
        shops.agent, script([PAY, PAY, ["pay", {"amount": "much"}]], [PAY], kind=kind, approve="pay"), approvals=True
    ).run()
    assert re.fullmatch(r"(?s)Results: .*valid integer.*paid 5", outcome.result) and outcome.result.count("paid 5") == 3


@pytest.mark.parametrize("kind", ["create_agent", "pydantic_ai"])
def test_the_model_gets_instructions_history_and_attachments(kind, world, shops):
    history = [Message("user", "Hello"), Message("assistant", "Hi")]
    attachments = {"a.csv": "x,é".encode("utf-8-sig"), "b.txt": "é".encode("utf-16"), "c.png": b"\x89PNG", "d.pdf": b"%PDF"}
    outcome = Simulation(shops.agent, script(kind=kind), history=history, attachments=attachments, instructions="Be brief.").run()
    assert outcome.error is None
    *system, hello, hi, last = world.requests[0]["messages"]
    assert "Be brief." in str(system) and (hello["content"], hi["role"], hi["content"]) == ("Hello", "assistant", "Hi")
    _, a, b, image, pdf = last["content"]
    assert (a["text"], b["text"]) == ("The attached file a.csv:\nx,é", "The attached file b.txt:\né")
    assert (image["image_url"]["url"], pdf["file"]["file_data"]) == (
        "data:image/png;base64,iVBORw==",
        "data:application/pdf;base64,JVBERg==",
    )


@pytest.mark.parametrize("kind", ["create_agent", "pydantic_ai"])
def test_no_step_stores_the_transcript(kind, shops, monkeypatch):
    sizes, append = [], Memory.append
    monkeypatch.setattr(Memory, "append", lambda self, entry: sizes.append(len(json.dumps(entry))) or append(self, entry))
    assert Simulation(shops.agent, script(*[[PAY]] * 12, kind=kind, say="Done")).run().result == "Done"
    assert max(sizes[-len(sizes) // 3 :]) < 1.1 * max(sizes[: len(sizes) // 3])


def test_houston_itself_imports_no_framework():
    code = "import sys, houston, houston.testing; print([name for name in sys.modules if name.startswith(('lang', 'pydantic'))])"
    assert subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": str(SDK / "src")}, text=True) == "[]\n"


@pytest.mark.parametrize("name", ["with_langgraph", "with_pydantic_ai"])
def test_the_example(name, server, world, monkeypatch, capsys):
    pool = Pool.create(server, name)
    settings = {"HOUSTON_URL": server.url, "HOUSTON_WORKER_TOKEN": pool.token, "OPENAI_BASE_URL": world.url, "OPENAI_API_KEY": "none"}
    monkeypatch.setenv("MODEL", "mock")
    for variable, value in settings.items():
        monkeypatch.setenv(variable, value)
    with serving(runpy.run_path(SDK / "examples" / f"{name}.py")["worker"]), pool.client:
        asking = pool.run(script([["find_order", {"order_id": "A"}]], [["refund", {"order_id": "A", "amount": 40}]]))
        mission = pool.client.wait(pool.client.approve(asking))
    assert results(mission.result) == [{"id": "A", "total": 40}, "Refunded 40 for A"]
    assert capsys.readouterr().out.count("refunding 40") == 1
