import enum
import errno
import functools
import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Literal, NamedTuple, TypedDict
from uuid import UUID

import httpx
import pydantic
import pytest

from houston import StepError
from houston._engine import failures
from houston._engine.encoding import fixed_form, outline, to_plain
from houston._engine.signatures import Signature, for_stream
from houston.testing import Simulation
from server import SDK


class Size(enum.Enum):
    LARGE = "large"


class Customer(pydantic.BaseModel, strict=True):
    name: str = pydantic.Field(alias="fullName")
    since: date


@dataclass(frozen=True)
class Order:
    id: UUID
    total: Decimal
    size: Size
    customer: Customer | None
    parts: "list[Order]" = field(default_factory=list)


@dataclass
class Cat:
    kind: Literal["cat"]


@dataclass
class Dog:
    kind: Literal["dog"]


class Point(NamedTuple):
    x: int
    at: date


class Row(TypedDict):
    at: datetime


NOW = datetime(2030, 1, 2, 3, 4, 5, 6, UTC)
ADA = Customer(fullName="Ada", since=NOW.date())
ORDER = Order(UUID(int=1), Decimal("0.10"), Size.LARGE, ADA, [Order(UUID(int=2), Decimal(1), Size.LARGE, None)])


def live_and_replayed(fn, **options):
    seen = []

    async def agent(turn):
        try:
            seen.append(await turn.step("step", fn, **options))
        except Exception as error:
            seen.append(error)
        await turn.sleep(1)

    assert Simulation(agent).run().runs == {"step": 1}
    assert len(seen) == 2
    return seen


@pytest.mark.parametrize(
    ("value", "hint"),
    [
        (ORDER, Order),
        (ORDER, "Order | None"),
        ([ADA], list[Customer]),
        ({1: NOW, 2: None}, dict[int, datetime | None]),
        ((b"\xff", Path("a"), timedelta(days=1)), tuple[bytes, Path, timedelta]),
        ({Size.LARGE}, set[Size]),
        ([Dog("dog"), Cat("cat")], list[Cat | Dog]),
        (Point(1, NOW.date()), Point),
        ({"at": NOW}, Row),
        (10**30, int),
        ("half a pair \ud83d\r\n", str),
        (None, Order),
        ([1], "NotImported"),
    ],
)
def test_a_result_has_the_type_of_its_annotation(value, hint):
    def fn():
        return value

    fn.__annotations__["return"] = hint
    for result in live_and_replayed(fn):
        assert result == value and type(result) is type(value)


def test_a_result_is_json_unless_its_type_is_given():
    assert live_and_replayed(lambda: (ADA, 1)) == [[{"fullName": "Ada", "since": "2030-01-02"}, 1]] * 2
    assert live_and_replayed(lambda: ADA, returns=Customer) == [ADA] * 2
    assert live_and_replayed(lambda: [NOW], returns=pydantic.TypeAdapter(list[datetime]).validate_python) == [[NOW]] * 2


class Declined(Exception):
    def __init__(self, card, *, code):
        super().__init__(f"{card} was declined")
        self.code = code


def raising(error):
    def fn():
        raise error

    return fn


REQUEST = httpx.Request("GET", "http://127.0.0.1/")


@pytest.mark.parametrize(
    "error",
    [
        KeyError("a"),
        ValueError(),
        FileNotFoundError(errno.ENOENT, "No such file", "a.txt"),
        Declined("visa", code=51),
        json.JSONDecodeError("bad", "{", 1),
        httpx.ConnectError("down", request=REQUEST),
    ],
    ids=repr,
)
def test_an_exception_is_raised_as_its_own_class(error):
    for raised in live_and_replayed(raising(error)):
        assert raised is not error
        assert (type(raised), raised.args, str(raised)) == (type(error), error.args, str(error))
        assert getattr(raised, "code", None) == getattr(error, "code", None)


def local_error():
    class Local(Exception):
        pass

    return Local("here")


@pytest.mark.parametrize(
    "error",
    [local_error(), ValueError(object), httpx.HTTPStatusError("500", request=REQUEST, response=httpx.Response(500))],
    ids=repr,
)
def test_any_other_exception_is_a_step_error(error):
    for raised in live_and_replayed(raising(error)):
        assert (type(raised), raised.type, raised.message) == (StepError, type(error).__name__, str(error))


@pytest.mark.parametrize(("module", "name"), [("tabnanny", "NannyNag"), ("pathlib", "Path"), ("os", "mkdir")])
def test_a_stored_name_is_neither_imported_nor_called(module, name, tmp_path):
    details = {"module": module, "class": name, "args": [str(tmp_path / "made")], "attributes": {}, "whole": False}
    assert type(failures.to_error({"type": name, "message": "", "details": json.dumps(details)})) is StepError
    assert "tabnanny" not in sys.modules and not (tmp_path / "made").exists()


def test_arguments_have_one_form_in_every_process():
    code = """
from houston._engine.encoding import fixed_form, outline
loop = []; loop += [loop, loop]
print(fixed_form([outline(arg) for arg in ({"b", "a", "c"}, dict.fromkeys({"y", "x", "z"}), object(), loop)]))"""
    for seed in "12":
        env = os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": str(SDK / "src")}
        printed = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
        assert printed == '[["a","b","c"],{"x":null,"y":null,"z":null},"<object>","<list>"]\n'


def test_the_stream_shows_arguments_by_name():
    def send(to, body, *copies, urgent=False):
        pass

    assert Signature(functools.partial(send, "ada", urgent=True), (NOW.date(), 1)).by_name() == {
        "to": "ada",
        "body": "2030-01-02",
        "args": [1],
        "urgent": True,
    }
    assert json.loads(for_stream({"body": "x" * 70_000}))["preview"].startswith('{"body":"xxx')


def test_parameters_are_named_however_the_function_is_dressed():
    class Mailer:
        def send(self, to, /, body="", *, urgent=False) -> tuple[int, ...]:
            pass

    @functools.wraps(Mailer().send)
    def wrapped(*args):
        pass

    for fn in (Mailer().send, wrapped, functools.partial(Mailer.send, None)):
        signature = Signature(fn, ("ada", "hi"))
        assert signature.by_name().items() >= {"to": "ada", "body": "hi"}.items()
        assert signature.result([1], None) == (1,)


def test_a_number_that_cannot_be_compared_with_a_list_has_its_usual_form():
    class Scalar(float):
        """Like numpy's float64."""

        __hash__ = float.__hash__

        def __eq__(self, other):
            if isinstance(other, list):
                raise ValueError("the truth value of an array is ambiguous")
            return float(self) == other

    value = [{Scalar(0.5): 1}, {Scalar(1.5)}, {(Scalar(2.5), 3)}]
    assert fixed_form(outline(value)) == fixed_form(to_plain(value)) == '[{"0.5":1},[1.5],[[2.5,3]]]'
    assert [fixed_form(plain) for plain in ([[], {}], [[], []], [{}, {}], [[0], {}])] == ["[[],{}]", "[[],[]]", "[{},{}]", "[[0],{}]"]
