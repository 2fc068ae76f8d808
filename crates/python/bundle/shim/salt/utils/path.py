"""Finding programs and files."""

from __future__ import annotations

import os
from collections.abc import Iterable

from salt._support import built_in
from salt.exceptions import CommandNotFoundError

islink = os.path.islink
readlink = os.readlink
os_walk = os.walk


def which(exe: str | None = None) -> str | None:
    return built_in("cmd.which")(exe) if exe else None


def which_bin(exes: Iterable[str]) -> str | None:
    return next(filter(None, map(which, exes)), None)


def join(first: str = "", *rest: str, use_posixpath: bool = False) -> str:
    return os.path.normpath(os.path.join(first, *(part.lstrip("/") for part in rest)))


def expand(path: str) -> str:
    return os.path.realpath(os.path.expandvars(os.path.expanduser(path)))


def check_or_die(command: str) -> None:
    if which(command) is None:
        raise CommandNotFoundError(f"'{command}' is not in the path")
