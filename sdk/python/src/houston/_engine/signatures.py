"""Reads from a step's function what its call's id, its stream and its result need."""

import contextlib
import functools
import inspect
import sys
import typing
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from houston._engine.decoding import from_plain
from houston._engine.encoding import dumps, outline, utf8_size

_MAX_SHOWN = 64 << 10
_PREVIEW = 2000


class Signature:
    def __init__(self, fn: Callable[..., Any], args: tuple[object, ...]) -> None:
        keywords: dict[str, Any] = {}
        while isinstance(fn, functools.partial):
            args, keywords = fn.args + args, fn.keywords | keywords
            fn = fn.func
        self._fn = fn
        self._args = [outline(arg) for arg in args]
        self._keywords = {name: outline(arg) for name, arg in keywords.items()}
        self._signature = inspect.Signature()
        with contextlib.suppress(TypeError, ValueError, NameError):  # Many built-in functions have none.
            self._signature = inspect.signature(fn)

    @property
    def arguments(self) -> object:
        return [self._args, self._keywords]

    def by_name(self) -> dict[str, object]:
        names = [name for name, parameter in self._signature.parameters.items() if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD]
        rest = self._args[len(names) :]
        return dict(zip(names, self._args, strict=False)) | ({"args": rest} if rest else {}) | self._keywords

    def result(self, plain: object, returns: Any) -> Any:
        if inspect.isroutine(returns) or isinstance(returns, functools.partial):
            return returns(plain)
        if returns is None:
            returns = self._fn if isinstance(self._fn, type) else self._signature.return_annotation
        if returns is inspect.Signature.empty:
            return plain
        if isinstance(returns, str):
            returns = _resolve(returns, getattr(self._fn, "__module__", ""))
        return from_plain(plain, returns)


def for_stream(arguments: object) -> str:
    text = dumps(arguments)
    return text if utf8_size(text) <= _MAX_SHOWN else dumps({"preview": text[:_PREVIEW] + "…"})


@functools.lru_cache(maxsize=1024)
def _resolve(annotation: str, module: str) -> Any:
    """Only the return annotation is resolved, since those of the parameters may be imported for the type checker alone."""
    try:
        return typing.get_type_hints(SimpleNamespace(__annotations__={"return": annotation}), vars(sys.modules[module]))["return"]
    except (NameError, KeyError, AttributeError, TypeError, SyntaxError):
        return Any
