"""YAML as Salt reads and writes it, by Brine's own parser."""

from __future__ import annotations

from typing import IO, Any

from brine_host import channel

from salt.exceptions import SaltException

from .stringutils import to_str


class YAMLError(Exception): ...


def safe_load(stream: Any, **kwargs: object) -> Any:
    try:
        return channel.ask("yaml.load", to_str(stream.read() if hasattr(stream, "read") else stream))
    except (SaltException, ValueError) as error:
        raise YAMLError(error) from None


def safe_dump(data: object, stream: IO[str] | None = None, **kwargs: object) -> str | None:
    text: str = channel.ask("yaml.dump", data, kwargs)
    if stream is None:
        return text
    stream.write(text)
    return None


load = safe_load
dump = safe_dump
