"""The arguments of functions."""

from __future__ import annotations

import inspect
import shlex
from typing import Any, Callable, NamedTuple, NoReturn

from brine_host import channel

from salt.exceptions import SaltInvocationError


def clean_kwargs(**kwargs: Any) -> dict[str, Any]:
    return {name: value for name, value in kwargs.items() if not name.startswith("__")}


def invalid_kwargs(invalid_kwargs: dict[str, Any] | list[str]) -> NoReturn:
    given = invalid_kwargs
    names = [f"{name}={value}" for name, value in given.items()] if isinstance(given, dict) else given
    raise SaltInvocationError(f"The following keyword arguments are not valid: {', '.join(names)}")


def split_input(val: Any) -> list[Any]:
    return val if isinstance(val, list) else [item.strip() for item in str(val).split(",")]


def shlex_split(s: Any, **kwargs: Any) -> Any:
    return shlex.split(s, **kwargs) if isinstance(s, str) else s


def yamlify_arg(arg: Any) -> Any:
    return channel.ask("yaml.argument", arg) if isinstance(arg, str) else arg


def test_mode(**kwargs: Any) -> bool:
    from salt.utils.data import is_true

    return any(is_true(value) for name, value in kwargs.items() if name.lower() == "test")


class ArgSpec(NamedTuple):
    args: list[str]
    varargs: str | None
    keywords: str | None
    defaults: tuple[Any, ...] | None


def get_function_argspec(func: Callable[..., Any], is_class_method: bool | None = None) -> ArgSpec:
    spec = inspect.getfullargspec(inspect.unwrap(func))
    defaults = (*(spec.defaults or ()), *(spec.kwonlydefaults or {}).values())
    return ArgSpec(
        spec.args[bool(is_class_method) :] + spec.kwonlyargs, spec.varargs, spec.varkw, defaults or None
    )
