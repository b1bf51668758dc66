"""Reads from a step's function what its call's id, its stream and its result need."""

import functools
import inspect
import sys
import typing
from collections.abc import Callable, Sequence
from types import FunctionType, MethodType, SimpleNamespace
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
        self._args = [outline(arg) for arg in args] if args else []
        self._keywords = {name: outline(arg) for name, arg in keywords.items()} if keywords else {}
        self._names, self._returns = _declared(fn)

    @property
    def arguments(self) -> object:
        return [self._args, self._keywords]

    def by_name(self) -> dict[str, object]:
        named = dict(zip(self._names, self._args, strict=False))
        if rest := self._args[len(self._names) :]:
            named["args"] = rest
        return named | self._keywords

    def result(self, plain: object, returns: Any) -> Any:
        if returns is None:
            returns = self._fn if isinstance(self._fn, type) else self._returns
        elif inspect.isroutine(returns) or isinstance(returns, functools.partial):
            return returns(plain)
        if returns is inspect.Signature.empty:
            return plain
        if isinstance(returns, str):
            returns = _resolve(returns, getattr(self._fn, "__module__", ""))
        return from_plain(plain, returns)


def _declared(fn: Callable[..., Any]) -> tuple[Sequence[str], Any]:
    """The names of the positional parameters, and the return annotation."""
    function, bound = (fn.__func__, 1) if isinstance(fn, MethodType) else (fn, 0)
    try:
        # inspect is slow, and has nothing to add about a function that no decorator has marked.
        if isinstance(function, FunctionType) and not vars(function):
            code = function.__code__
            return code.co_varnames[bound : code.co_argcount], function.__annotations__.get("return", inspect.Signature.empty)
        signature = inspect.signature(fn)
    except (TypeError, ValueError, NameError):  # Many built-in functions have none.
        return (), inspect.Signature.empty
    return [name for name, one in signature.parameters.items() if one.kind <= one.POSITIONAL_OR_KEYWORD], signature.return_annotation


def for_stream(arguments: object) -> str:
    text = "{}" if arguments == {} else dumps(arguments)
    return text if utf8_size(text) <= _MAX_SHOWN else dumps({"preview": text[:_PREVIEW] + "…"})


@functools.lru_cache(maxsize=1024)
def _resolve(annotation: str, module: str) -> Any:
    """Only the return annotation is resolved, since those of the parameters may be imported for the type checker alone."""
    try:
        return typing.get_type_hints(SimpleNamespace(__annotations__={"return": annotation}), vars(sys.modules[module]))["return"]
    except (NameError, KeyError, AttributeError, TypeError, SyntaxError):
        return Any
