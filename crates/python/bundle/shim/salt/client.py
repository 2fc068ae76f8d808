"""Calling functions on the minion at hand."""

from __future__ import annotations

from typing import Any

from brine_host import dunders


class Caller:
    def __init__(self, c_path: str | None = None, mopts: object = None) -> None:
        self.opts, self.functions = dunders.opts, dunders.salt
        self.sminion = self

    def cmd(self, fun: str, *args: object, **kwargs: object) -> Any:
        return self.functions[fun](*args, **kwargs)

    function = cmd
