"""Sends Python's logging to Brine's log."""

from __future__ import annotations

import logging
from typing import Any

from . import channel

BRINE_LEVELS = {"OFF": 1000, "ERROR": 40, "WARN": 30, "INFO": 20, "DEBUG": 10, "TRACE": 1}


class SaltLogger(logging.Logger):
    """With the levels and the argument that Salt adds."""

    def profile(self, message: object, *args: object, **kwargs: Any) -> None:
        self.log(15, message, *args, **kwargs)

    def trace(self, message: object, *args: object, **kwargs: Any) -> None:
        self.log(5, message, *args, **kwargs)

    garbage = trace

    def _log(self, *args: Any, exc_info_on_loglevel: int = 0, once: bool = False, **kwargs: Any) -> None:
        super()._log(*args, **kwargs)


class ToBrine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            channel.tell("log", record.levelno, record.name, self.format(record))
        except Exception:
            self.handleError(record)


def start(level: str) -> None:
    logging.setLoggerClass(SaltLogger)
    logging.root.addHandler(ToBrine())
    logging.root.setLevel(BRINE_LEVELS[level])
