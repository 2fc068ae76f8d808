"""Decorators for the functions of a module."""

from __future__ import annotations

import functools
import inspect
import shlex
import subprocess
from typing import Any, Callable, TypeVar

from salt._support import importing_on_use
from salt.utils.versions import version_cmp

Function = TypeVar("Function", bound=Callable[..., Any])

__getattr__ = importing_on_use(__name__)


def depends(
    *dependencies: str | bool,
    fallback_function: Any = None,
    version: str | None = None,
    retcode: int | None = None,
    nonzero_retcode: bool | None = None,
) -> Callable[[Function], Function]:
    """Leaves the function out of its module unless each flag, import or command is as wanted."""

    def is_met(dependency: str | bool, names: dict[str, Any]) -> bool:
        if isinstance(dependency, bool):
            return dependency
        if retcode is not None:
            return _exit_status(dependency) == retcode
        if nonzero_retcode is not None:
            return bool(_exit_status(dependency)) == nonzero_retcode
        found = names.get(dependency)
        return bool(found) and (not version or version_cmp(getattr(found, "__version__", 0), version) >= 0)

    def decorate(function: Function) -> Function:
        if all(is_met(it, inspect.unwrap(function).__globals__) for it in dependencies):
            return function
        if fallback_function:
            return functools.wraps(function)(lambda *a, **k: fallback_function(*a, **k))  # type: ignore[return-value]
        vars(function)["__unmet_dependency__"] = True
        return function

    return decorate


def _exit_status(command: str) -> int:
    try:
        return subprocess.run(shlex.split(command), capture_output=True, check=False).returncode
    except OSError:
        return -1


def memoize(function: Callable[..., Any]) -> Callable[..., Any]:
    answers: dict[str, Any] = {}

    @functools.wraps(function)
    def remembering(*args: object, **kwargs: object) -> Any:
        key = repr((args, sorted(kwargs.items())))
        if key not in answers:
            answers[key] = function(*args, **kwargs)
        return answers[key]

    return remembering
