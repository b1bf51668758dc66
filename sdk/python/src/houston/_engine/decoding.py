"""Gives a stored result the type that its step declares."""

import base64
import dataclasses
import functools
import json
import logging
import types
import typing
from collections import abc
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from houston._engine.encoding import is_model

log = logging.getLogger("houston")

_MISFIT = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError)
_JSON_TYPES = (str, int, float, bool, list, dict, types.NoneType)


def from_plain(plain: Any, hint: Any) -> Any:
    """Build what the hint describes. JSON that does not fit it stays as it is, since Python does not enforce hints either."""
    if hint is Any or hint in _JSON_TYPES:
        return plain
    try:
        return _build(plain, hint)
    except _MISFIT as error:
        if isinstance(plain, dict) and (is_model(hint) or dataclasses.is_dataclass(hint)):
            log.warning("a step's result stays a dict, since it does not fit %s: %r", hint, error)
        return plain


def _build(plain: Any, hint: Any) -> Any:
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Annotated:
        return _build(plain, parts[0])
    if origin in (abc.Awaitable, abc.Coroutine):
        return _build(plain, parts[-1])
    if origin in (typing.Union, types.UnionType):
        return _first_that_fits(plain, parts)
    if origin is typing.Literal:
        return {part.value if isinstance(part, Enum) else part: part for part in parts}[plain]
    if isinstance(origin, typing.NewType):
        return _build(plain, origin.__supertype__)
    if type(origin).__name__ == "TypeAliasType":
        return _build(plain, origin.__value__)
    if origin is Any or not isinstance(origin, type):
        return plain
    if is_model(origin):
        return hint.model_validate_json(json.dumps(plain))
    if dataclasses.is_dataclass(origin):
        return _dataclass(_expect(plain, dict), origin)
    if typing.is_typeddict(origin):
        return {key: from_plain(item, _hints(origin).get(key, Any)) for key, item in _expect(plain, dict).items()}
    if issubclass(origin, Enum):
        return origin(plain)
    if issubclass(origin, date | time):
        return origin.fromisoformat(plain)
    if issubclass(origin, timedelta):
        return origin(seconds=plain)
    if issubclass(origin, UUID | Decimal | PurePath):
        return origin(_expect(plain, str))
    if issubclass(origin, bytes | bytearray):
        return origin(base64.b64decode(plain, validate=True))
    if origin in (str, int, float, bool, types.NoneType):
        return _expect(plain, int | float if origin is float else origin)
    return _collection(plain, origin, parts)


def _collection(plain: Any, cls: Any, parts: tuple[Any, ...]) -> Any:
    if hasattr(cls, "_fields"):
        return cls(*(from_plain(item, _hints(cls).get(name, Any)) for name, item in zip(cls._fields, _expect(plain, list), strict=True)))
    if cls is tuple and parts and parts[-1] is not ...:
        return tuple(from_plain(item, part) for item, part in zip(_expect(plain, list), parts, strict=True))
    if issubclass(cls, abc.Mapping):
        key_hint, item_hint = (*parts, Any, Any)[:2]
        return {_key(key, key_hint): from_plain(item, item_hint) for key, item in _expect(plain, dict).items()}
    if not issubclass(cls, abc.Iterable):
        raise TypeError(cls)
    items = [from_plain(item, parts[0] if parts else Any) for item in _expect(plain, list)]
    return cls(items) if cls in (tuple, set, frozenset) else items


def _key(key: str, hint: Any) -> Any:
    try:
        return _build(key, hint)
    except _MISFIT:
        return _build(json.loads(key), hint)


def _first_that_fits(plain: Any, hints: tuple[Any, ...]) -> Any:
    for hint in hints:
        try:
            return _build(plain, hint)
        except _MISFIT:
            continue
    raise TypeError(hints)


def _dataclass(plain: dict[str, Any], cls: Any) -> Any:
    """Set the fields as they were stored. __post_init__ has had its effect on them already."""
    built, hints, fields = object.__new__(cls), _hints(cls), dataclasses.fields(cls)
    if unknown := plain.keys() - {field.name for field in fields}:
        raise TypeError(f"it has no fields {sorted(unknown)}")
    for field in fields:
        hint = hints.get(field.name, Any)
        if field.name in plain:
            # A literal tells the members of a union apart.
            value = (_build if typing.get_origin(hint) is typing.Literal else from_plain)(plain[field.name], hint)
        elif field.default_factory is not dataclasses.MISSING:
            value = field.default_factory()
        elif field.default is not dataclasses.MISSING:
            value = field.default
        else:
            raise KeyError(field.name)
        object.__setattr__(built, field.name, value)
    return built


def _expect(plain: Any, cls: Any) -> Any:
    if not isinstance(plain, cls):
        raise TypeError(cls)
    return plain


@functools.lru_cache(maxsize=1024)
def _hints(cls: type) -> dict[str, Any]:
    try:
        return typing.get_type_hints(cls)
    except NameError:
        return {}
