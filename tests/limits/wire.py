"""Raw conversations with a trial's own daemons, on the sandbox's loopback."""

import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from .box import WALL_SECONDS, expect, until


@contextmanager
def silent_server() -> Iterator[int]:
    """A port that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def connect(port: int, opening: bytes = b"") -> socket.socket:
    peer = socket.create_connection(("127.0.0.1", port), timeout=WALL_SECONDS)
    # A refusal may come before the end.
    with suppress(ConnectionError):
        peer.sendall(opening)
    return peer


def await_port(port: int) -> None:
    def is_open() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    until(f"port {port} is open", is_open)


def rest(peer: socket.socket) -> bytes:
    """All that arrives until the other side hangs up."""
    pieces = []
    with peer, suppress(ConnectionError):
        while piece := peer.recv(1 << 16):
            pieces.append(piece)
    return b"".join(pieces)


def is_closed(peer: socket.socket) -> bool:
    peer.setblocking(False)
    try:
        while peer.recv(1 << 16):
            pass
    except BlockingIOError:
        return False
    except ConnectionError:
        pass
    return True


def head(request: str, length: int, *headers: str) -> bytes:
    lines = [f"{request} HTTP/1.1", "Host: box", f"Content-Length: {length}", *headers]
    return "\r\n".join([*lines, "", ""]).encode()


def http(port: int, request: str, body: str = "", *headers: str) -> tuple[int, str]:
    """The status, which is 0 if there is no answer, and the body."""
    opening = head(request, len(body), "Connection: close", *headers) + body.encode()
    top, _, answer = rest(connect(port, opening)).decode().partition("\r\n\r\n")
    return int(top[9:12] or 0), answer


def pack(value: object) -> bytes:
    """As msgpack. Bytes are taken as already packed."""
    match value:
        case bytes():
            return value
        case int():
            return b"\xd3" + value.to_bytes(8, signed=True)
        case str():
            return b"\xdb" + len(value).to_bytes(4) + value.encode()
        case list():
            return b"\xdd" + len(value).to_bytes(4) + b"".join(map(pack, value))
        case dict():
            return b"\xdf" + len(value).to_bytes(4) + b"".join(pack(k) + pack(v) for k, v in value.items())
    raise TypeError(value)


def nothings(count: int) -> bytes:
    """A packed list, at one byte for each item."""
    return b"\xdd" + count.to_bytes(4) + b"\xc0" * count


def frame(value: object) -> bytes:
    return len(body := pack(value)).to_bytes(4) + body


def zeromq(kind: str, *parts: bytes) -> bytes:
    """A socket's greeting, and one message."""
    greeting = b"\xff" + bytes(8) + b"\x7f\3\1NULL".ljust(55, b"\0")
    ready = b"\5READY\13Socket-Type" + len(kind).to_bytes(4) + kind.encode()
    frames = (bytes([2 + (n < len(parts))]) + len(part).to_bytes(8) + part for n, part in enumerate(parts, 1))
    return greeting + bytes([4, len(ready)]) + ready + b"".join(frames)


def local(opening: bytes, uid: int = 0, path: str = "/var/run/salt/master/brine.sock") -> socket.socket:
    """Sends a command to a daemon's socket, as that account."""
    os.seteuid(uid)
    try:
        peer = socket.socket(socket.AF_UNIX)
        peer.connect(path)
    finally:
        os.seteuid(0)
    with suppress(ConnectionError):
        peer.sendall(frame({"protocol": "client", "version": 1, "newest": 4}) + opening)
    return peer


def firing(data: object, count: int = 1) -> bytes:
    return frame({"Fire": {"events": [{"tag": "t", "data": {"a": data}}] * count}})


def publishing(
    glob: str, function: str, *args: str, handling: Mapping[str, object] | None = None, **named: object
) -> bytes:
    """A job whose returns are awaited."""
    job = {
        "target": {"kind": "glob", "expression": glob, "delimiter": ":"},
        "call": {"function": function, "positional": list(args), "named": list(map(list, named.items()))},
    }
    return frame({"Submit": {"job": job | {"user": "root", "patience": 60, "handling": handling or {}}}})


def crowd(port: int, opening: bytes, most: int) -> None:
    """The newest of too many takes the place of an earlier one."""
    peers = [connect(port, opening) for _ in range(most + 10)]
    until("some are sent away", lambda: sum(map(is_closed, peers)) >= 10, 5)
    expect(sum(map(is_closed, peers)) < 100, "too many were sent away")
