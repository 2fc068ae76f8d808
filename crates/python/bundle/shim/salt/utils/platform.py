"""Which system this is. Brine runs on Linux alone."""

from __future__ import annotations

import os


def is_linux() -> bool:
    return True


def _never() -> bool:
    return False


is_windows = is_darwin = is_freebsd = is_netbsd = is_openbsd = is_sunos = is_smartos = is_aix = _never
is_junos = is_proxy = spawning_platform = _never
is_smartos_globalzone = is_smartos_zone = _never


def is_aarch64() -> bool:
    return os.uname().machine == "aarch64"
