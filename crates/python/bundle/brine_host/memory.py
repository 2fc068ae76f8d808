"""Carrying `__context__` to the interpreter of a parallel state, an entry at a time."""

from __future__ import annotations

import logging

from . import dunders

log = logging.getLogger(__name__)


def copy() -> list[bytes]:
    import pickle  # Here, as most jobs have no parallel state.

    entries = []
    for key, value in list(dunders.context.items()):
        try:
            entries.append(pickle.dumps((key, value)))
        except Exception as error:
            log.info("A parallel state cannot have __context__[%r]: %s", key, error)
    return entries


def inherit(entries: list[bytes]) -> None:
    import pickle

    for entry in entries:
        try:
            dunders.context.update([pickle.loads(entry)])
        except Exception as error:
            log.info("A parallel state cannot have an entry of __context__: %s", error)
