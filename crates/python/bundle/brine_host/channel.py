"""Taking turns with Brine. While either side waits for an answer, it serves the other's requests."""

from __future__ import annotations

import os
import signal
import sys
import threading
from typing import Any, Callable

from . import codec, errors

SECONDS_TO_EXIT = 2

handlers: dict[str, Callable[..., object]] = {}

# Moved off standard input, so that neither the user's code nor its children can touch it.
_socket = os.dup(0)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
_incoming = os.fdopen(_socket, "rb")
_outgoing = os.fdopen(os.dup(_socket), "wb")
_turn = threading.RLock()
_sending = threading.Lock()
_pid = os.getpid()


def ask(verb: str, *args: object) -> Any:
    if os.getpid() != _pid:
        raise RuntimeError("A forked process cannot call Brine")
    request = codec.encode([verb, *args])
    with _turn:
        _send(request)
        while True:
            verb, *details = _receive()
            if verb == "answer":
                return details[0]
            if verb == "raise":
                raise errors.from_brine(*details)
            _send(_reply(verb, details))


def tell(verb: str, *args: object) -> None:
    """Sends what needs no answer."""
    if os.getpid() == _pid:
        _send(codec.encode([verb, *args]))


def serve() -> None:
    # Other threads may ask only while a call runs: between calls Brine is not listening.
    _turn.acquire()
    while True:
        verb, *details = _receive()
        _turn.release()
        reply = _reply(verb, details)
        _turn.acquire()
        _send(reply)


def _reply(verb: str, args: list[Any]) -> bytes:
    try:
        reply = codec.encode(["answer", handlers[verb](*args)])
    except BaseException as error:  # sys.exit too fails only its own call.
        reply = codec.encode(["raise", *errors.for_brine(error)])
    if os.getpid() != _pid:
        os._exit(0)
    return reply


def _send(line: bytes) -> None:
    with _sending:
        _outgoing.write(line)
        _outgoing.flush()


def _receive() -> list[Any]:
    line = _incoming.readline()
    if not line:
        # An orderly exit flushes files and runs `atexit`; the alarm ends one that a thread holds up.
        signal.alarm(SECONDS_TO_EXIT)
        sys.exit()
    return list(codec.decode(line))
