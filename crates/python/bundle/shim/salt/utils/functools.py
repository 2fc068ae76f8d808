"""Giving a function another name."""

from __future__ import annotations

import functools
import types
from typing import Any, Callable


def alias_function(fun: Callable[..., Any], name: str, doc: str | None = None) -> Callable[..., Any]:
    alias = functools.wraps(fun)(lambda *args, **kwargs: fun(*args, **kwargs))
    alias.__name__, alias.__doc__ = name, doc or fun.__doc__
    return alias


def namespaced_function(function: Any, global_dict: dict[str, Any], *args: object, **kwargs: object) -> Any:
    """A copy that belongs to the caller's module, and so reads the caller's `__salt__`."""
    global_dict.update({**function.__globals__, **global_dict})
    copy = types.FunctionType(
        function.__code__, global_dict, None, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
