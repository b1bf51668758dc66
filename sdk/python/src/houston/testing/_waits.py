"""Ends waits from a script, in the order in which a server serves them."""

import json
from collections import deque
from collections.abc import Mapping
from datetime import datetime, timedelta

from houston._engine.encoding import dumps, to_plain
from houston._engine.host import Wire
from houston.testing._script import Outcome, Script, Unscripted


class Waits:
    def __init__(self, script: Script, outcome: Outcome) -> None:
        self._script, self._outcome = script, outcome
        self.messages: list[str] = []
        self._answered = 0
        self._steers = deque(script.steers)
        self._signals: dict[str, deque[object]] = {}
        for name, values in script.signals.items():
            if isinstance(values, str | Mapping):
                raise TypeError(f"signals[{name!r}] must be a list, with a value for each signal")
            self._signals[_folded(name)] = deque(values)
        # Of each wait that has been seen.
        self.deadlines: dict[str, datetime | None] = {}

    def now(self) -> datetime:
        return self._script.now + self._outcome.waited

    def serve(self, waits: list[Wire]) -> list[Wire]:
        """Return the End records of the waits that are over first."""
        for wait in waits:
            self.deadlines.setdefault(wait["id"], self._deadline(wait))
        if children := [wait for wait in waits if "delegate" in wait]:
            return [self._delegate(wait) for wait in children]
        # A message that has only approvals leaves the questions open, and the next one answers them all.
        if approvals := [wait for wait in waits if "approve" in wait]:
            return [_result(wait, self._approve(wait["approve"])) for wait in approvals]
        if questions := [wait for wait in waits if "ask" in wait]:
            answer = self._answer([wait["ask"] for wait in questions])
            return [_result(wait, answer) for wait in questions]
        signal = next((wait for wait in waits if "signal" in wait), None)
        if signal and (values := self._signals.get(_folded(signal["signal"]["name"]))):
            return [_result(signal, values.popleft())]
        served = [wait for wait in waits if "sleep" in wait or wait is signal]
        if self._steers and (steerable := [wait for wait in served if wait["steerable"]]):
            self.messages.append(self._steers.popleft())
            return [_failure(wait, "Steered", "a message steered the turn") for wait in steerable]
        deadlines = [(deadline, wait) for wait in served if (deadline := self.deadlines[wait["id"]])]
        if not deadlines:
            raise Unscripted(f"the agent waits for the signal {served[0]['signal']['name']!r}: add it to `signals`")
        now = max(self.now(), min(deadline for deadline, _ in deadlines))
        self._outcome.waited = now - self._script.now
        due = [wait for deadline, wait in deadlines if deadline <= now]
        return [_failure(wait, "SignalTimeout", "no signal came in time") if wait is signal else _result(wait, None) for wait in due]

    def _deadline(self, wait: Wire) -> datetime | None:
        length = wait.get("sleep") or wait.get("signal") or {}
        if "until" in length:
            return datetime.fromisoformat(length["until"])
        seconds = length.get("seconds", length.get("timeoutSeconds"))
        return None if seconds is None else self.now() + timedelta(seconds=seconds)

    def _approve(self, request: Wire) -> bool:
        name, args, approvals = request["name"], json.loads(request["args"]), self._script.approvals
        self._outcome.approvals.append((name, args))
        if isinstance(approvals, bool):
            return approvals
        if callable(approvals):
            return bool(approvals(name, args))
        if name not in approvals:
            raise Unscripted(f"the agent asks for the approval {name!r}: add it to `approvals`")
        return approvals[name]

    def _answer(self, questions: list[str]) -> str:
        answers, question, asked = self._script.answers, questions[0], self._answered
        self._answered += 1
        self._outcome.questions += questions
        if isinstance(answers, str):
            return answers
        try:
            return answers[question] if isinstance(answers, Mapping) else answers[asked]
        except LookupError:
            raise Unscripted(f"the agent asks {question!r}: add an answer to `answers`") from None

    def _delegate(self, wait: Wire) -> Wire:
        agent = wait["delegate"]["agent"]
        child = next((child for name, child in self._script.children.items() if _folded(name) == _folded(agent)), None)
        if child is None:
            raise Unscripted(f"the agent delegates to {agent!r}: add it to `children`")
        if isinstance(child, Exception):
            return _failure(wait, "DelegateFailed", str(child))
        return _result(wait, child if isinstance(child, str) else child(wait["delegate"]["input"]))


def _folded(name: str) -> str:
    return name.strip().lower()


def _result(wait: Wire, value: object) -> Wire:
    return {"id": wait["id"], "result": dumps(to_plain(value))}


def _failure(wait: Wire, type: str, message: str) -> Wire:
    return {"id": wait["id"], "failure": {"type": type, "message": message}}
