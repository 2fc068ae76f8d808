"""Calling wheel functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ._support import Client, built_in


class WheelClient(Client):
    def cmd(
        self,
        fun: str,
        arg: Sequence[object] | None = None,
        pub_data: object = None,
        kwarg: dict[str, object] | None = None,
        print_event: bool = True,
        full_return: bool = False,
    ) -> Any:
        account = built_in("saltutil.wheel")(fun, *(arg or ()), **(kwarg or {}))
        return account if full_return else account["return"]

    def call_func(self, fun: str, **kwargs: object) -> Any:
        return self.cmd(fun, kwarg=kwargs)


Wheel = WheelClient
