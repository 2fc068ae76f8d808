"""Decorators for the functions of a module."""

from __future__ import annotations

import functools
from typing import Any, Callable, TypeVar

from salt._support import importing_on_use

Function = TypeVar("Function", bound=Callable[..., Any])

__getattr__ = importing_on_use(__name__)


def depends(*dependencies: str | bool, fallback_function: Any = None) -> Callable[[Function], Function]:
    """Leaves the function out of its module unless each name has been imported and each flag is true."""

    def decorate(function: Function) -> Function:
        if all(it if isinstance(it, bool) else it in function.__globals__ for it in dependencies):
            return function
        if fallback_function:
            return functools.wraps(function)(lambda *a, **k: fallback_function(*a, **k))  # type: ignore[return-value]
        vars(function)["__unmet_dependency__"] = True
        return function

    return decorate


def memoize(function: Callable[..., Any]) -> Callable[..., Any]:
    answers: dict[str, Any] = {}

    @functools.wraps(function)
    def remembering(*args: object, **kwargs: object) -> Any:
        key = repr((args, sorted(kwargs.items())))
        if key not in answers:
            answers[key] = function(*args, **kwargs)
        return answers[key]

    return remembering
