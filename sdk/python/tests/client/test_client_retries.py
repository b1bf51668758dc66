"""The real server, behind a transport that fails."""

import re
import socket

import httpx
import pytest

from houston import Client
from houston.client import APIError, ConnectionFailed, ServerError


class Faulty(httpx.HTTPTransport):
    """Gives each of the next requests to a fault, which may pass it on."""

    def __init__(self, *faults):
        super().__init__()
        self.faults, self.requests = list(faults), []

    def handle_request(self, request):
        self.requests.append(request)
        forward = super().handle_request
        return self.faults.pop(0)(lambda: forward(request)) if self.faults else forward(request)


def lose_answer(forward):
    forward().read()
    raise httpx.ReadError("reset")


def answer(status, **fields):
    return lambda _: httpx.Response(status, **fields)


@pytest.fixture
def pauses(monkeypatch):
    taken = []

    async def pause(_, seconds):
        taken.append(seconds)

    monkeypatch.setattr("houston.client._wire.BlockingWire.pause", pause)
    return taken


@pytest.fixture
def through(server, pauses):
    return lambda transport, **options: Client(server.url, server.api_key, http=httpx.Client(transport=transport), **options)


def test_a_start_whose_answers_are_lost_starts_one_mission(through, client, echo, pauses):
    limited = answer(429, json={"error": "slow down", "code": "rate_limited"}, headers={"Retry-After": "7"})
    mission = through(Faulty(lose_answer, answer(502, text="<html>"), limited, lose_answer)).start(echo, "once")
    assert [found.id for found in client.search(agent=echo)] == [mission.id]
    assert [seconds >= 7 for seconds in pauses] == [False, False, True, False]


def test_a_start_that_is_given_up_can_be_repeated_by_its_key(through, client, echo):
    with pytest.raises(ConnectionFailed) as raised:
        through(Faulty(lose_answer), retry_for=0).start(echo, "once")
    mission = client.start(echo, "once", idempotency_key=raised.value.idempotency_key)
    assert [found.id for found in client.search(agent=echo)] == [mission.id]


@pytest.mark.parametrize(("fault", "error"), [(lose_answer, ConnectionFailed), (answer(502), ServerError), (answer(503), ServerError)])
def test_a_cancel_is_repeated_only_if_it_had_no_effect(through, client, agent, fault, error):
    unstored = answer(503, json={"error": "starting", "code": "pool_unavailable"})
    transport = Faulty(unstored, fault)
    with pytest.raises(error):
        through(transport).cancel(client.start(agent, "signal"))
    assert len(transport.requests) == 2


def test_it_moves_to_the_next_url(server, pauses):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert Client(f"{dead}, {server.url}", server.api_key).agents()
        assert not Client(dead, server.api_key).ready()


def test_a_stream_that_is_cut_has_no_gap_and_no_repeat(through, client, echo):
    mission = client.wait(client.start(echo, "é"))
    frames, whole = list(client.events(mission)), []
    next(through(Faulty(lambda forward: whole.append(forward().read()) or forward())).events(mission))

    def cut(size):
        return answer(200, content=whole[0][:size], headers={"Content-Type": "text/event-stream"})

    transport = Faulty()
    faulty = through(transport)
    for size in {line.end() + offset for line in re.finditer(b"\n", whole[0]) for offset in (-4, -1, 0)}:
        transport.faults = [cut(size)]
        assert list(faulty.events(mission)) == frames, size


def test_the_feed_resumes_from_a_block_that_has_only_an_id(through, client, echo):
    def hang_up_after_the_id(forward):
        response = forward()
        id = next(line for line in response.iter_lines() if line.startswith("id:"))
        response.close()
        client.wait(client.start(echo, "while it was away"))
        return httpx.Response(200, text=f'data: {{"type": "mission.new_kind"}}\n\n{id}\n\n', headers={"Content-Type": "text/event-stream"})

    assert next(through(Faulty(hang_up_after_the_id)).feed(agent=echo)).mission.title == "while it was away"


def test_a_server_that_is_no_gateway_is_named(through, echo):
    for call in (lambda client: client.agents(), lambda client: next(client.events((echo, "0" * 32)))):
        with pytest.raises(APIError, match="houston gateway"):
            call(through(Faulty(answer(200, html="<p>Welcome</p>"))))
