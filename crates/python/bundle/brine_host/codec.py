"""Values as lines of JSON. What JSON lacks travels as {"\\0": [tag, payload]}."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, MappingView, Set
from typing import Any

TAG = "\0"
MAX_DEPTH = 60


def encode(value: object) -> bytes:
    return json.dumps(_tag(value, 0)).encode() + b"\n"


def decode(line: bytes) -> Any:
    return json.loads(line, object_hook=_untag)


def _tag(value: Any, depth: int) -> object:
    if isinstance(value, str) and not value.isascii() and re.search("[\\ud800-\\udfff]", value):
        # A file name that is not UTF-8.
        value = value.encode(errors="surrogateescape")
    if value is None or isinstance(value, (str, int, float)):
        return value
    if depth > MAX_DEPTH:
        raise ValueError(f"The value holds itself, or is nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, (bytes, bytearray)):
        return {TAG: ["bytes", value.decode("latin-1")]}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and key != TAG for key in value):
            return {key: _tag(item, depth + 1) for key, item in value.items()}
        return {TAG: ["dict", [[_tag(key, depth + 1), _tag(item, depth + 1)] for key, item in value.items()]]}
    if not isinstance(value, (list, tuple, Set, MappingView, Iterator, range)):
        return str(value)
    items = [_tag(item, depth + 1) for item in value]  # type: ignore[union-attr]
    if isinstance(value, tuple):
        return {TAG: ["tuple", items]}
    return {TAG: ["set", items]} if isinstance(value, (set, frozenset)) else items


def _untag(value: dict[str, Any]) -> object:
    if TAG not in value:
        return value
    tag, payload = value[TAG]
    return (
        payload.encode("latin-1")
        if tag == "bytes"
        else {"tuple": tuple, "set": set, "dict": dict}[tag](payload)
    )
