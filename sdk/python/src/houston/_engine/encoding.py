"""Turns Python's values into JSON."""

import base64
import dataclasses
import json
import math
from collections.abc import Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

MAX_DEPTH = 100

_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_sorted = json.JSONEncoder(separators=(",", ":"), sort_keys=True, check_circular=False).encode


def dumps(plain: object) -> str:
    text = _compact(plain)
    # Half a surrogate pair has no UTF-8, but it has an escape.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def fixed_form(plain: object) -> str:
    """The same text for equal values, in every process."""
    # Many steps have no arguments, and the encoder is slow to set itself up. Types come first, since numpy's == raises.
    if type(plain) is list and len(plain) == 2 and type(plain[0]) is list and type(plain[1]) is dict and not (plain[0] or plain[1]):
        return "[[],{}]"
    return _sorted(plain)


def utf8_size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def to_plain(value: object) -> Any:
    """Return the value as JSON's types, or raise TypeError or ValueError."""
    return _plain(value, True, MAX_DEPTH)


def outline(value: object) -> Any:
    """Like to_plain, but what has no JSON is given by the name of its type."""
    try:
        return _plain(value, False, MAX_DEPTH)
    except (TypeError, ValueError):
        return f"<{type(value).__name__}>"


def _plain(value: Any, strict: bool, depth: int) -> Any:
    if value is None or type(value) in (str, int, bool):
        return value
    if depth == 0:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep, or contains itself")
    depth -= 1
    match value:
        case Enum():
            return _plain(value.value, strict, depth)
        case float() if not math.isfinite(value):
            if strict:
                raise ValueError(f"JSON has no {value}")
            return str(value)
        case str() | int() | float():
            return value
        case list() | tuple():
            return [_plain(item, strict, depth) for item in value]
        case dict() | Mapping():
            return {_key(_plain(key, strict, depth)): _plain(item, strict, depth) for key, item in value.items()}
        case set() | frozenset():
            return sorted((_plain(item, strict, depth) for item in value), key=fixed_form)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case UUID() | Decimal() | PurePath():
            return str(value)
        case bytes() | bytearray():
            return base64.b64encode(value).decode()
    if is_model(type(value)):
        # Only the JSON mode applies all of a model's serializers, but it lists a set in the order of this process.
        return _plain(value.model_dump(mode="json" if strict else "python", by_alias=True, round_trip=True), strict, depth)
    if dataclasses.is_dataclass(type(value)):
        return {field.name: _plain(getattr(value, field.name, None), strict, depth) for field in dataclasses.fields(value)}
    if strict:
        raise TypeError(f"a value of type {type(value).__name__} has no JSON form")
    return f"<{type(value).__name__}>"


def _key(plain: object) -> str:
    return plain if isinstance(plain, str) else fixed_form(plain)


def is_model(cls: type) -> bool:
    """Whether this is a model of pydantic's, which need not be installed."""
    return hasattr(cls, "model_dump") and hasattr(cls, "model_validate_json")
