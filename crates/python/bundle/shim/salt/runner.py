"""Calling runners."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from brine_host import dunders

from ._support import Client, built_in


class RunnerClient(Client):
    functions = dunders.runners

    def cmd(
        self,
        fun: str,
        arg: Sequence[object] | None = None,
        pub_data: object = None,
        kwarg: dict[str, object] | None = None,
        print_event: bool = True,
        full_return: bool = False,
    ) -> Any:
        account = built_in("saltutil.runner")(fun, list(arg or ()), kwarg, full_return=True)
        return account if full_return else account["return"]


Runner = RunnerClient
