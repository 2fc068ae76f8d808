"""Comparing versions."""

from __future__ import annotations

import functools
import operator

from brine_host import channel

OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


def version_cmp(pkg1: object, pkg2: object, ignore_epoch: bool = False) -> int:
    first, second = (str(it).split(":", 1)[-1] if ignore_epoch else str(it) for it in (pkg1, pkg2))
    return int(channel.ask("version.compare", first, second))


def compare(ver1: object = "", oper: str = "==", ver2: object = "", ignore_epoch: bool = False) -> bool:
    return bool(OPERATORS[oper](version_cmp(ver1, ver2, ignore_epoch), 0))


@functools.total_ordering
class LooseVersion:
    def __init__(self, vstring: object) -> None:
        self.vstring = str(vstring)

    def __str__(self) -> str:
        return self.vstring

    def __eq__(self, other: object) -> bool:
        return version_cmp(self, other) == 0

    def __lt__(self, other: object) -> bool:
        return version_cmp(self, other) < 0


Version = parse = LooseVersion


def warn_until(*args: object, **kwargs: object) -> None:
    """Salt's schedule of deprecations is not Brine's."""


warn_until_date = kwargs_warn_until = warn_until
