"""The arguments of functions."""

from __future__ import annotations

import shlex
from typing import Any, NoReturn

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
