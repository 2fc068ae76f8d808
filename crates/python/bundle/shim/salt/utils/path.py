"""Finding programs and files."""

from __future__ import annotations

import os
from collections.abc import Iterable

from salt._support import built_in

islink = os.path.islink
readlink = os.readlink
os_walk = os.walk


def which(exe: str | None = None) -> str | None:
    return built_in("cmd.which")(exe) if exe else None


def which_bin(exes: Iterable[str]) -> str | None:
    return next(filter(None, map(which, exes)), None)


def join(first: str = "", *rest: str, use_posixpath: bool = False) -> str:
    return os.path.normpath(os.path.join(first, *(part.lstrip("/") for part in rest)))
