"""Stores a step's exception, and makes it again. Nothing is unpickled or imported."""

import contextlib
import json
import sys
from typing import Any

from houston._engine.encoding import dumps, to_plain
from houston._engine.host import Wire
from houston._errors import DelegateFailed, OutcomeUnknown, SignalTimeout, Steered, StepError

_MAX_MESSAGE = 64 << 10
_MAX_DETAILS = 512 << 10
_OF_THE_PROTOCOL: dict[str, type[Exception]] = {cls.__name__: cls for cls in (OutcomeUnknown, SignalTimeout, Steered, DelegateFailed)}


def unknown(step: str, why: str) -> Wire:
    return {"type": "OutcomeUnknown", "message": f"the step {step!r} {why}, and may or may not have had its effect"}


def canceled(step: str, after: float) -> Wire:
    return {**unknown(step, "was canceled"), "details": dumps({"canceledAfter": after})}


def canceled_after(failure: Wire) -> float | None:
    """How many seconds the step had run when the agent's function canceled it, if it did."""
    seconds: float | None = _details(failure).get("canceledAfter")
    return seconds


def describe(error: BaseException) -> str:
    name, message = (error.type, error.message) if isinstance(error, StepError) else (type(error).__name__, _message(error))
    if isinstance(error, BaseExceptionGroup):
        message = "; ".join(describe(inner) for inner in error.exceptions)[:_MAX_MESSAGE]
    return f"{name}: {message}" if message else name


def to_failure(error: BaseException) -> Wire:
    cls = type(error)
    # Unlike error.args, these have the file's name of an OSError.
    args = list(_builtin_base(cls).__reduce__(error)[1])
    details = "{}"
    if _survives_json(args):
        attributes = {name: value for name, value in vars(error).items() if _survives_json(value)}
        whole = len(attributes) == len(vars(error))
        details = dumps({"module": cls.__module__, "class": _path(cls), "args": args, "attributes": attributes, "whole": whole})
    return {"type": cls.__name__, "message": _message(error), "details": details if len(details) <= _MAX_DETAILS else "{}"}


def to_error(failure: Wire) -> Exception:
    name, message, details = failure.get("type", ""), failure.get("message", ""), _details(failure)
    if "class" in details:
        # Whatever a class of the user's raises here, it cannot be made again.
        with contextlib.suppress(Exception):
            error: Exception = _rebuild(details)
            if _message(error) == message:
                return error
    return _OF_THE_PROTOCOL[name](message) if name in _OF_THE_PROTOCOL else StepError(name, message)


def _rebuild(details: Wire) -> Any:
    cls: Any = sys.modules[details["module"]]
    for name in details["class"].split("."):
        cls = vars(cls)[name]  # getattr could make a lazy module import something.
    if not issubclass(cls, Exception):
        raise TypeError(cls)
    error: Any
    if details["whole"]:
        # A class's own __init__ often takes other arguments than those that it passes on.
        base = _builtin_base(cls)
        error = base.__new__(cls, *details["args"])
        base.__init__(error, *details["args"])
    else:
        error = cls(*details["args"])
    vars(error).update(details["attributes"])
    return error


def _path(cls: type) -> str:
    """Where its module has the class. Some take the name of another."""
    held = dict(getattr(sys.modules.get(cls.__module__), "__dict__", {}))
    return cls.__qualname__ if held.get(cls.__qualname__) is cls else next((name for name in held if held[name] is cls), cls.__qualname__)


def _builtin_base(cls: type) -> Any:
    return next(base for base in cls.__mro__ if base.__module__ == "builtins")


def _details(failure: Wire) -> Wire:
    details: Wire = json.loads(failure.get("details") or "{}")
    return details


def _message(error: BaseException) -> str:
    try:
        return str(error)[:_MAX_MESSAGE].encode(errors="replace").decode()
    except Exception:
        return "(its __str__ failed)"


def _survives_json(value: object) -> bool:
    try:
        plain = json.loads(dumps(to_plain(value)))
        return type(plain) is type(value) and bool(plain == value)
    except Exception:
        return False
