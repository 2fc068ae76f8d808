"""What Python 2 had."""

from __future__ import annotations

from typing import Any


def cmp(x: Any, y: Any) -> int:
    if x == y:
        return 0
    return -1 if isinstance(x, dict) or x < y else 1
