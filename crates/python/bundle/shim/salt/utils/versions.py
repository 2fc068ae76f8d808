"""Comparing versions."""

from __future__ import annotations

import functools
import operator
import re
from typing import Any, Callable

from brine_host import channel

OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
NUMBERED = re.compile(
    r"v?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|beta|pre|rc|a|b|c)[-_.]?(\d*))?"
    r"(?:(?:-|[-_.]?post[-_.]?)(\d+))?(?:[-_.]?dev[-_.]?(\d*))?(?:\+([\w.-]+))?"
)


def version_cmp(pkg1: object, pkg2: object, ignore_epoch: bool = False) -> int:
    first, second = (str(it).split(":", 1)[-1] if ignore_epoch else str(it) for it in (pkg1, pkg2))
    return int(channel.ask("version.compare", first, second))


def compare(
    ver1: object = "",
    oper: str = "==",
    ver2: object = "",
    cmp_func: Callable[..., int] | None = None,
    ignore_epoch: bool = False,
) -> bool:
    order = (cmp_func or version_cmp)(ver1, ver2, ignore_epoch=ignore_epoch)
    return bool(OPERATORS[oper](order, 0))


@functools.total_ordering
class LooseVersion:
    def __init__(self, vstring: object) -> None:
        self.vstring = str(vstring)
        parts = re.findall(r"\d+|[a-z]+|[^\da-z.]+", self.vstring)
        self.version = [int(part) if part.isdigit() else part for part in parts]

    def __str__(self) -> str:
        return self.vstring

    def __eq__(self, other: object) -> bool:
        return version_cmp(self, other) == 0

    def __lt__(self, other: object) -> bool:
        return version_cmp(self, other) < 0


@functools.total_ordering
class Version:
    """A Python package's version, in which 1.0rc1 comes before 1.0, and 1.0 is 1.0.0."""

    def __init__(self, version: str) -> None:
        self._text = version.strip()
        found = NUMBERED.fullmatch(self._text.lower())
        if not found:
            raise ValueError(f"Invalid version: '{version}'")
        release, stage, number, post, development, local = found.groups()
        self.release = tuple(map(int, release.split(".")))
        self.major, self.minor, self.micro = (*self.release, 0, 0)[:3]
        self.is_prerelease = bool(stage) or development is not None
        rank = {"a": 1, "b": 2}.get(stage[0], 3) if stage else 0 if self.is_prerelease and not post else 4
        self._key = (
            tuple(map(int, re.sub(r"(\.0+)+$", "", release).split("."))),
            (rank, int(number or 0), int(post or -1)),
            (development is None, int(development or 0), local or ""),
        )

    def __str__(self) -> str:
        return self._text

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, (Version, str)) and self._key == Version(str(other))._key

    def __lt__(self, other: Any) -> bool:
        return self._key < Version(str(other))._key


StrictVersion = parse = Version


def warn_until(*args: object, **kwargs: object) -> None:
    """Salt's schedule of deprecations is not Brine's."""


warn_until_date = kwargs_warn_until = warn_until
