"""Looking into and comparing nested data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from .args import yamlify_arg


def traverse_dict_and_list(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    """Gives the very object that `data` holds, so that callers can change it."""
    parts = key.split(delimiter) if isinstance(key, str) else key if isinstance(key, (list, tuple)) else [key]
    for part in parts:
        try:
            data = _step(data, part)
        except (LookupError, TypeError, ValueError):
            return default
    return data


traverse_dict = traverse_dict_and_list


def _step(data: Any, part: Any) -> Any:
    if not isinstance(data, list):
        return data[part] if part in data else data[yamlify_arg(part)]
    for item in data:
        if isinstance(item, Mapping) and part in item:
            return item[part]
    return data[int(part)]


def decode(
    data: Any, encoding: str | None = None, errors: str = "strict", keep: bool = False, **kwargs: Any
) -> Any:
    if isinstance(data, Mapping):
        return {
            decode(key, encoding, errors, keep): decode(value, encoding, errors, keep)
            for key, value in data.items()
        }
    if isinstance(data, (list, tuple)):
        return [decode(item, encoding, errors, keep) for item in data]
    try:
        return data.decode(encoding or "utf-8", errors) if isinstance(data, bytes) else data
    except UnicodeDecodeError:
        if keep:
            return data
        raise


decode_dict = decode_list = decode


def compare_dicts(
    old: Mapping[Any, Any] | None = None, new: Mapping[Any, Any] | None = None
) -> dict[Any, Any]:
    old, new = old or {}, new or {}
    differing = [key for key in {**new, **old} if key not in old or key not in new or old[key] != new[key]]
    return {key: {"old": old.get(key, ""), "new": new.get(key, "")} for key in differing}


def compare_lists(old: list[Any], new: list[Any]) -> dict[str, list[Any]]:
    sides = {
        "new": [item for item in new if item not in old],
        "old": [item for item in old if item not in new],
    }
    return {side: items for side, items in sides.items() if items}


def is_true(value: Any = None) -> bool:
    try:
        return float(value) > 0
    except (TypeError, ValueError):
        return value.lower() == "true" if isinstance(value, str) else bool(value)


def is_list(value: object) -> bool:
    return isinstance(value, list)


def is_dictlist(data: object) -> bool:
    return isinstance(data, list) and all(isinstance(item, dict) and len(item) == 1 for item in data)


def repack_dictlist(data: Any) -> dict[Any, Any]:
    entries = (item if isinstance(item, dict) else {item: None} for item in data)
    return {key: value for entry in entries for key, value in entry.items()}


def exactly_one(iterable: Iterable[object]) -> bool:
    return sum(map(bool, iterable)) == 1
