import asyncio
import pickle
import threading
from datetime import datetime, timedelta

import pytest

from houston import AsyncClient, Client
from houston.client import AgentBusy, Conflict, CursorExpired, Forbidden, IgnoredWarning, InvalidRequest, NotFound, TooManyRequests
from server import SDK, serve


def test_the_environment_is_enough(server, monkeypatch):
    monkeypatch.setenv("HOUSTON_URL", server.url + "/")
    with pytest.raises(ValueError, match="HOUSTON_API_KEY"):
        Client()
    monkeypatch.setenv("HOUSTON_API_KEY", server.api_key + "\r\n")
    monkeypatch.setenv("HOUSTON_ACCOUNT_TOKEN", server.account_token)
    with Client() as client, Client(api_key=server.api_key) as narrow:
        mission = client.wait(client.start(" ECHO ", "a\u2028b\r\n", when_busy="queue"))
        assert "".join(frame.data for frame in client.events(mission) if frame.type == "text") == "a\u2028b\r\n"
        with pytest.raises(Forbidden):
            narrow.delete(mission)
        client.delete(mission)


def test_the_first_example_of_the_docs_runs(server, monkeypatch, capsys):
    monkeypatch.setenv("HOUSTON_URL", server.url)
    monkeypatch.setenv("HOUSTON_API_KEY", server.api_key)
    exec((SDK / "docs" / "client.md").read_text().split("```")[1].removeprefix("python"), {})
    assert capsys.readouterr().out == "Hello\nStatus: completed\n"


def test_a_person_declines_and_answers(client, agent):
    started = client.start(agent, "approve")
    with pytest.raises(ValueError, match="no approval"):
        client.approve(started)
    asking = client.wait(started)
    assert [(step.tool, step.args) for step in asking.approvals] == [("refund", {"amount": 10})]
    assert client.wait(client.decline(started, asking.approvals[0].id)).result == "approved: False"

    asking = client.wait(client.start(agent, "ask"))
    assert asking.pending_interaction.steps[0].text == "Which order?"
    assert client.wait(client.answer(asking, "The blue one")).result == "The blue one"


def test_the_async_client_runs_calls_side_by_side(server, agent):
    async def one(client, n):
        mission = await client.start(agent, "signal")
        async for frame in client.events(mission):
            if frame.type == "waiting":
                await client.signal(mission, frame.data.name, {"n": n})
        return (await client.wait(mission)).result

    async def main():
        async with AsyncClient(server.url, server.api_key) as client:
            failed = await client.wait(await client.start(agent, "fail"))
            assert failed.status == "failed" and "no such order" in failed.error
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(client.feed(scope="quiet")), 0.1)
            return await asyncio.gather(*(one(client, n) for n in range(3)))

    assert [result.replace(" ", "") for result in asyncio.run(main())] == ['{"n":0}', '{"n":1}', '{"n":2}']


def test_the_blocking_client_works_inside_an_event_loop(client, echo):
    async def main():
        return next(client.events(client.start(echo, "hi"))).data.content

    assert asyncio.run(main()) == "hi"


def test_a_search_goes_through_every_page(client, echo, monkeypatch):
    monkeypatch.setattr("houston.client._async.LARGEST_PAGE", 2)
    missions = [client.start(echo, str(n)) for n in range(5)]
    assert [found.id for found in client.search(agent=echo)] == [mission.id for mission in reversed(missions)]
    client.wait(client.send(client.wait(missions[-1]), "more"))
    assert [message.content for message in client.messages(missions[-1])] == ["4", "4", "more", "more"]


def test_mistakes_have_types_and_say_what_is_wrong(server, client, echo):
    with pytest.raises(NotFound, match=r"no agent is named 'Nobody'.*Echo"):
        client.start("Nobody", "hi")
    with pytest.raises(NotFound):
        client.get("0" * 32)
    with pytest.raises(InvalidRequest, match="missing 'input'"):
        client.start(echo, "")
    with pytest.raises(InvalidRequest):
        client.read_file(echo, "..")
    with pytest.raises(ValueError, match="no zone"):
        client.start(echo, "hi", start_at=datetime(2090, 1, 1))
    with pytest.raises(TypeError, match="stauts"):
        client.search_page(stauts="failed")
    with pytest.raises(ValueError, match="scope is empty"):
        client.search_page(scope="")
    with pytest.raises(ValueError, match="Idempotency-Key"):
        client.start(echo, "hi", idempotency_key="a\nb")
    with pytest.warns(IgnoredWarning, match="effort"):
        done = client.wait(client.start(echo, "hi", effort="tremendous", idempotency_key="clé"))
    with pytest.raises(Conflict) as raised:
        client.cancel(done)
    assert vars(pickle.loads(pickle.dumps(raised.value))).items() >= {"status": 409, "code": "mission_finished"}.items()

    later = client.start(echo, "hi", start_at=timedelta(days=1))
    with pytest.raises(TimeoutError, match="still queued"):
        client.wait(later, timeout=0)
    server.cli("agent", "pause", echo)
    with pytest.raises(AgentBusy):
        client.start(echo, "hi", when_busy="reject")

    org = server.cli("org", "create", "--name", "Limited")["id"]
    server.cli("org", "set-limit", "--org", org, "--messages", "0", "--per", "day")
    server.cli("agent", "create", "--org", org, "--name", "Parrot", "--program", "echo")
    with Client(server.url, server.api_key, org=org) as limited, pytest.raises(TooManyRequests) as raised:
        limited.start("Parrot", "hi")
    assert (raised.value.code, raised.value.limit, raised.value.resets_at.hour) == ("message_limit", 0, 0)


def test_streams_and_waits_outlast_a_killed_server(tmp_path, clerks):
    with serve(tmp_path) as first, Client(first.url, first.api_key) as client, clerks(first) as agent:
        mission = client.start(agent, "signal")
        frames, feed = client.events(mission), client.feed("0")
        seen = [next(frames).type for _ in range(4)] + [next(feed).type for _ in range(2)]
        waited = []
        waiter = threading.Thread(target=lambda: waited.append(client.wait(mission)), daemon=True)
        waiter.start()
        first.process.kill()
        first.process.wait()
        with serve(tmp_path, listen=first.url.removeprefix("http://")):
            client.signal(mission, "a/b.c", "paid")
            seen += [frame.type for frame in frames] + [next(feed).type for _ in range(2)]
            waiter.join()
    assert (
        " ".join(seen)
        == "user text tool_start waiting mission.started mission.waiting tool_end text done mission.started mission.completed"
    )
    assert waited[0].result == "paid"


def test_a_cursor_of_another_history_has_expired(client, echo, tmp_path):
    client.wait(client.start(echo, "hi"))
    cursor = next(client.feed("0", agent=echo)).id
    with serve(tmp_path) as other, Client(other.url, other.api_key) as stranger, pytest.raises(CursorExpired):
        next(stranger.feed(cursor))
