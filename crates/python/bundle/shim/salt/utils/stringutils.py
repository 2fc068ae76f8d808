"""Text and bytes."""

from __future__ import annotations

import fnmatch
import re
from typing import List, Union

from salt._support import jinja_filter

Patterns = Union[str, List[str], None]
BINARY_SHARE = 0.3


def to_bytes(s: str | bytes | bytearray, encoding: str | None = None, errors: str = "strict") -> bytes:
    if isinstance(s, (bytes, bytearray)):
        return bytes(s)
    if not isinstance(s, str):
        raise TypeError(f"expected str, bytes, or bytearray not {type(s)}")
    return s.encode(encoding or "utf-8", errors)


def to_str(s: str | bytes | bytearray, encoding: str | None = None, errors: str = "strict") -> str:
    return s if isinstance(s, str) else to_bytes(s).decode(encoding or "utf-8", errors)


to_unicode = to_str


def to_num(text: str) -> int | float | str:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def is_quoted(value: object) -> str:
    return value[0] if isinstance(value, str) and value[:1] in ("'", '"') and value[0] == value[-1] else ""


def dequote(value: str) -> str:
    return value[1:-1] if is_quoted(value) else value


def expr_match(line: str, expr: str) -> bool:
    try:
        return fnmatch.fnmatch(line, expr) or bool(re.fullmatch(expr, line))
    except re.error:
        return False


def get_diff(a: str | list[str], b: str | list[str], *args: str, **kwargs: str) -> str:
    import difflib

    old, new = (text.splitlines(keepends=True) if isinstance(text, str) else text for text in (a, b))
    return "".join(difflib.unified_diff(old, new, *args, **kwargs))  # type: ignore[arg-type]


def to_none(text: object) -> object:
    return text if str(text).strip() else None


def is_binary(data: object) -> bool:
    """Whether it holds a NUL, or much that no text would."""
    if not isinstance(data, (str, bytes)):
        return False
    text = to_str(data, errors="replace")
    odd = re.findall("[\\x01-\\x07\\x0b\\x0e-\\x1f\\x7f\\ufffd]", text)
    return "\0" in text or len(odd) > BINARY_SHARE * len(text)


def check_include_exclude(path_str: str, include_pat: Patterns = None, exclude_pat: Patterns = None) -> bool:
    def matches(patterns: Patterns) -> bool:
        return any(
            re.search(it[2:], path_str) if it.startswith("E@") else fnmatch.fnmatch(path_str, it)
            for it in ([patterns] if isinstance(patterns, str) else patterns or [])
        )

    return (not include_pat or matches(include_pat)) and not matches(exclude_pat)


def random(size: int = 32) -> str:
    return str(jinja_filter("random_str")(size))


camel_to_snake_case = jinja_filter("to_snake_case")
check_whitelist_blacklist = jinja_filter("check_whitelist_blacklist")
contains_whitespace = jinja_filter("contains_whitespace")
human_to_bytes = jinja_filter("human_to_bytes")
is_hex = jinja_filter("is_hex")
snake_to_camel_case = jinja_filter("to_camelcase")
