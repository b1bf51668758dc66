"""Stores a framework's objects with their classes, since no annotation says what to make of their JSON. Nothing is imported for that."""

import dataclasses
import sys
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticCustomError

from houston._engine.decoding import from_plain
from houston._engine.encoding import MAX_DEPTH, outline, to_plain

_CLASS = "$class"
_COLLECTIONS = (tuple, set, frozenset)


def pack(value: Any, depth: int = MAX_DEPTH) -> Any:
    """JSON stays as it is, so that the stream shows a tool's result plainly. An object of a class that has no name is only its JSON."""
    cls = type(value)
    if value is None or cls in (str, int, float, bool):
        return value
    if depth == 0:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep, or contains itself")
    depth -= 1
    if isinstance(value, list):
        return [pack(item, depth) for item in value]
    if isinstance(value, Mapping):
        if _CLASS not in value and all(type(key) is str for key in value):
            return {key: pack(item, depth) for key, item in value.items()}
        return {_CLASS: "builtins:dict", "items": [pack(list(pair), depth) for pair in value.items()]}
    name = f"{cls.__module__}:{cls.__qualname__}"
    if _find(name) is not cls:
        return pack(to_plain(value), depth)
    if cls in _COLLECTIONS:
        return {_CLASS: name, "items": pack(list(value), depth)}
    if (fields := _fields(value)) is not None:
        return {_CLASS: name, **{field: pack(item, depth) for field, item in fields.items()}}
    return {_CLASS: name, "value": to_plain(value)}


def unpack(plain: Any) -> Any:
    if isinstance(plain, list):
        return [unpack(item) for item in plain]
    if not isinstance(plain, dict):
        return plain
    fields = {name: unpack(item) for name, item in plain.items() if name != _CLASS}
    if _CLASS not in plain:
        return fields
    if (cls := _find(plain[_CLASS])) is None:
        raise TypeError(f"a stored result is a {plain[_CLASS]}, which this process has not imported. Import it at the top of a module")
    if cls is dict or cls in _COLLECTIONS:
        return cls(fields["items"])
    # Validators and __post_init__ have had their effect on the fields already.
    if issubclass(cls, BaseModel):
        return cls.model_construct(**fields)
    if not _is_record(cls):
        return from_plain(fields["value"], cls)
    built = object.__new__(cls)
    for name, item in fields.items():
        object.__setattr__(built, name, item)
    return built


def _is_record(cls: type) -> bool:
    return dataclasses.is_dataclass(cls) or (cls.__module__, cls.__name__) == ("langgraph.types", "Send")


def _fields(value: Any) -> dict[str, Any] | None:
    if isinstance(value, BaseModel):
        return vars(value) | (value.model_extra or {})
    if not _is_record(type(value)):
        return None
    names = [field.name for field in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else value.__slots__
    return {name: getattr(value, name) for name in names}


def _find(name: str) -> Any:
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, "__dict__", {}).get(part)  # getattr could make a lazy module import something.
    return found if isinstance(found, type) else None


class Invalid(Exception):
    """A ValidationError in a form that a step can store. Frameworks tell the model of those, so it must come back as one."""

    @classmethod
    def of(cls, error: ValidationError) -> "Invalid":
        return cls(error.title, [[one["type"], list(one["loc"]), one["msg"], outline(one["input"])] for one in error.errors()])

    def original(self) -> ValidationError:
        title, errors = self.args
        return ValidationError.from_exception_data(
            title,
            [
                {"type": PydanticCustomError(kind, "{message}", {"message": message}), "loc": tuple(place), "input": given}
                for kind, place, message, given in errors
            ],
        )

    def __str__(self) -> str:
        return "; ".join(f"{'.'.join(map(str, place))}: {message}" for _, place, message, _ in self.args[1])
