"""Holding the public functions to their annotations, so that a wrong type is named at the call."""

import inspect
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, wraps
from types import UnionType
from typing import Any, TypeAliasType, get_args, get_origin, is_protocol

import numpy as np

_NUMBERS: dict[object, Any] = {int: numbers.Integral, float: numbers.Real, bool: (int, np.bool_)}


def _fits(value: Any, kind: Any) -> bool:
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if isinstance(origin, TypeAliasType):
        return _fits(value, origin.__value__)
    if origin is UnionType:
        return any(_fits(value, part) for part in parts)
    if origin in _NUMBERS:
        return isinstance(value, _NUMBERS[origin]) and (origin is bool or not isinstance(value, bool))
    if is_protocol(origin):
        return callable(value)
    if origin is Any or not isinstance(value, origin):
        return origin is Any
    if origin is Mapping:
        return all(_fits(key, parts[0]) and _fits(item, parts[1]) for key, item in value.items())
    if origin in (Iterable, Sequence):
        # Only what can be gone through twice is looked into.
        items = value if isinstance(value, list | tuple | set) else ()
        return not isinstance(value, str | bytes | Mapping) and all(_fits(item, parts[0]) for item in items)
    return True


def checked[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    signature = cache(lambda: inspect.signature(function))

    @wraps(function)
    def checking(*args: P.args, **kwargs: P.kwargs) -> R:
        for name, value in signature().bind(*args, **kwargs).arguments.items():
            kind = signature().parameters[name].annotation
            if kind is not inspect.Parameter.empty and not _fits(value, kind):
                raise TypeError(f"{function.__qualname__}: `{name}` cannot be {value!r:.60}; see docs/python.md")
        return function(*args, **kwargs)

    return checking
