"""Whether systemd runs this machine."""

from __future__ import annotations

import os
import re

from salt._support import built_in
from salt.utils.path import which

FIRST_WITH_SCOPES = 205


def booted(context: object = None) -> bool:
    return os.path.isdir("/run/systemd/system")


def offline(context: object = None) -> bool | str | None:
    return False if booted() else which("systemctl")


def version(context: object = None) -> int | None:
    number = re.match(r"\w+ (\d+)", built_in("cmd.run")(["systemctl", "--version"], python_shell=False))
    return int(number[1]) if number else None


def has_scope(context: object = None) -> bool:
    return booted() and (version() or 0) >= FIRST_WITH_SCOPES
