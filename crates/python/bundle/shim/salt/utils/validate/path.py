"""What this process may do with a file."""

from __future__ import annotations

import os


def is_writeable(path: str, check_parent: bool = False) -> bool:
    return os.access(os.path.dirname(path) if check_parent and not os.path.exists(path) else path, os.W_OK)


def is_readable(path: str) -> bool:
    return os.access(path, os.R_OK)


def is_executable(path: str) -> bool:
    return os.access(path, os.X_OK)
