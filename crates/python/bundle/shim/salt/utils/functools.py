"""Giving a function another name."""

from __future__ import annotations

import functools
from typing import Any, Callable


def alias_function(fun: Callable[..., Any], name: str, doc: str | None = None) -> Callable[..., Any]:
    alias = functools.wraps(fun)(lambda *args, **kwargs: fun(*args, **kwargs))
    alias.__name__, alias.__doc__ = name, doc or fun.__doc__
    return alias
