"""Decorators for functions that need a program."""

from __future__ import annotations

import functools
from typing import Any, Callable

from salt.exceptions import CommandNotFoundError
from salt.utils import path


def which(exe: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def checking(*args: object, **kwargs: object) -> Any:
            if path.which(exe) is None:
                raise CommandNotFoundError(f"The '{exe}' binary was not found in $PATH.")
            return function(*args, **kwargs)

        return checking

    return decorate
