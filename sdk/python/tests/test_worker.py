"""What the conformance suite, which all SDKs share, does not cover."""

import asyncio
import signal
import sys
import threading
from datetime import UTC, datetime, timedelta

import pytest

from houston import Worker, WorkerRefused, current_turn
from pools import Pool, process, serving
from server import SDK


async def idle(turn):
    pass


def test_each_pool_has_its_own_token_and_function(pool):
    other, worker = Pool.create(pool.server, pool.name + "-2"), Worker(pool.server.url, f"\ufeff{pool.token}\r\n")
    worker.agent(f" {pool.name.upper()} ")(answering("one"))
    with pytest.raises(ValueError, match="a token opens one pool"):
        worker.agent(other.name)(idle)
    worker.agent(other.name, token=other.token)(answering("two"))
    with serving(worker), other.client:
        assert (pool.run().result, other.run().result) == ("one", "two")


def answering(result):
    async def agent(turn):
        return result

    return agent


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Worker(capacity=0), "from 1 to 1,000"),
        (lambda: Worker().agent(idle), "name the pool"),
        (lambda: Worker().agent("two words"), "1 to 64 letters"),
        (lambda: Worker().agent("a")(lambda turn: None), "must be an async function"),
        (lambda: asyncio.run(Worker().serve()), "has no agent"),
    ],
)
def test_a_mistake_says_what_to_do(mistake, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        mistake()


@pytest.mark.parametrize(
    ("token", "message"), [(None, "has no token"), ("a\nb", "characters"), ("hsw_unknown", "refused the worker's token")]
)
def test_a_bad_token_says_how_to_get_one(server, token, message):
    worker = Worker(server.url, token)
    worker.agent("any")(idle)
    with pytest.raises(WorkerRefused, match=f"{message}.*houston worker token --pool"):
        asyncio.run(worker.serve())


def test_canceling_serve_hands_its_turns_over(pool):
    async def hang():
        began.set()
        await asyncio.Event().wait()

    async def stuck(turn):
        await turn.step("work", hang, idempotent=True)

    async def able(turn):
        return await turn.step("work", lambda: "done", idempotent=True)

    async def serve_until_stuck():
        task = asyncio.create_task(worker.serve())
        assert await asyncio.to_thread(began.wait, 20)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()

    began, worker = threading.Event(), Worker(pool.server.url, pool.token)
    worker.agent(pool.name)(stuck)
    mission = pool.client.start(pool.name, "go")
    asyncio.run(serve_until_stuck())
    with pool.served(able):
        # A lease that is not released lasts 5 s.
        assert pool.client.wait(mission, timeout=4).result == "done"


def test_text_goes_out_while_a_step_blocks_the_event_loop(pool):
    seen = threading.Event()

    async def block():
        await current_turn().text("before")
        return seen.wait(20)

    async def agent(turn):
        return await turn.step("block", block, idempotent=True, show={"why": "testing"})

    with pool.served(agent):
        frames = {}
        for frame in pool.client.events(pool.client.start(pool.name, "go"), after=0):
            frames[frame.type] = frame
            if frame.type == "text":
                seen.set()
    assert (frames["tool_start"].data.args, frames["done"].mission.result) == ({"why": "testing"}, "true")


def test_a_plain_step_uses_large_files(pool):
    def copy():
        files = current_turn().files
        asyncio.run(files.write("large", b"\xff" * (5 << 20)))
        return len(asyncio.run(files.read("large")))

    async def agent(turn):
        await turn.text(str(await turn.step("copy", copy)))
        await turn.files.read("large")

    with pool.served(agent):
        mission = pool.run()
    assert [frame.data for frame in pool.client.events(mission, after=0) if frame.type == "text"] == [str(5 << 20)]
    assert "over the limit of 4 MiB" in mission.error


SPINNER = """
import houston, sys
worker = houston.Worker()

@worker.agent(sys.argv[1])
async def spin(turn):
    print("spinning", flush=True)
    while not worker._stop_asked: pass
    print("asked to stop", flush=True)
    while True: pass

worker.run()
"""


def test_a_second_signal_ends_a_worker_whose_loop_is_blocked(pool, tmp_path):
    pool.client.start(pool.name, "go")
    with process(sys.executable, "-c", SPINNER, pool.name, env=pool.env(tmp_path, PYTHONPATH=str(SDK / "src"))) as worker:
        for line in ("spinning\n", "asked to stop\n"):
            assert worker.stdout.readline() == line
            worker.send_signal(signal.SIGINT)
        assert worker.wait(10) == 128 + signal.SIGINT


REFUNDS = """
import sys
from houston import Client, OutcomeUnknown, Worker

def find_order(id):
    print("looked up", flush=True)
    return {"total": 40}

def refund(order):
    print("refunded", flush=True)

worker = Worker()

@worker.agent(sys.argv[1])
async def refunds(turn):
    order = await turn.step("look up", find_order, turn.input, idempotent=True)
    await turn.text("Found it. ")
    if await turn.approve("refund", {"amount": order["total"]}):
        await turn.step("refund", refund, order)
    await turn.sleep(3 * 86400)
    return "Done"

worker.run()
"""


def test_a_mission_goes_on_in_the_next_process_and_sleeps_for_days(pool, tmp_path):
    command, env = (sys.executable, "-c", REFUNDS, pool.name), pool.env(tmp_path, PYTHONPATH=str(SDK / "src"))
    with process(*command, env=env) as first:
        asking = pool.run("A-17")
        assert first.stdout.readline() == "looked up\n"
    with process(*command, env=env) as second:
        frames = pool.client.events(pool.client.approve(asking))
        until = next(frame.data.until for frame in frames if frame.type == "waiting" and frame.data.kind == "sleep")
        second.terminate()
        assert second.stdout.read() == "refunded\n"
    assert timedelta(days=2.9) < until - datetime.now(UTC) <= timedelta(days=3)
