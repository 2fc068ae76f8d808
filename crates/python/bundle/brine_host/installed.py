"""The folders of modules that are installed in this interpreter."""

from __future__ import annotations

import importlib.util
import logging
import os
from collections.abc import Iterator
from typing import Any

from .errors import BUNDLE

log = logging.getLogger(__name__)


def folders(kind: str, setting: str) -> dict[str, object]:
    spec = importlib.util.find_spec("salt")
    package = os.path.dirname(spec.origin or "") if spec else ""
    return {
        "extensions": [str(folder) for point in _entry_points() for folder in _offered(point, kind, setting)],
        "salt": [os.path.join(package, kind)],
        "has_salt": not package.startswith(BUNDLE),
    }


def _entry_points() -> list[Any]:
    from importlib import metadata

    points = (point for package in metadata.distributions() for point in package.entry_points)
    return [point for point in points if point.group == "salt.loader"]


def _offered(point: Any, kind: str, setting: str) -> Iterator[object]:
    """An entry point is a function named for one kind, or a package with a function or folder for each."""
    try:
        target = point.load()
        if callable(target):
            yield from target() if point.name == setting else ()
        elif hasattr(target, f"get_{setting}"):
            yield from getattr(target, f"get_{setting}")()
        else:
            yield from (
                os.path.join(folder, name) for folder in target.__path__ for name in (kind, f"_{kind}")
            )
    except Exception as error:
        log.error("The Salt extension %s failed to load: %s", point.name, error)
