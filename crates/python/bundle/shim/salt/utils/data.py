"""Looking into and comparing nested data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Callable

from salt._support import jinja_filter
from salt.utils.args import yamlify_arg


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


def _map_leaves(data: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(data, Mapping):
        return {convert(key): _map_leaves(value, convert) for key, value in data.items()}
    return [_map_leaves(item, convert) for item in data] if isinstance(data, (list, tuple)) else convert(data)


def decode(
    data: Any, encoding: str | None = None, errors: str = "strict", keep: bool = False, **kwargs: Any
) -> Any:
    def as_text(leaf: Any) -> Any:
        try:
            return leaf.decode(encoding or "utf-8", errors) if isinstance(leaf, bytes) else leaf
        except UnicodeDecodeError:
            if keep:
                return leaf
            raise

    return _map_leaves(data, as_text)


def encode(data: Any, encoding: str | None = None, errors: str = "strict", **kwargs: Any) -> Any:
    return _map_leaves(data, lambda it: it.encode(encoding or "utf-8", errors) if isinstance(it, str) else it)


def to_lowercase(data: Any, preserve_dict_class: bool = False) -> Any:
    return _map_leaves(data, lambda it: it.lower() if isinstance(it, str) else it)


decode_dict = decode_list = decode
encode_dict = encode_list = encode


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
    return exactly_n(iterable)


def exactly_n(iterable: Iterable[object], amount: int = 1) -> bool:
    return sum(map(bool, iterable)) == amount


def is_iter(thing: object, ignore: tuple[type, ...] = (str,)) -> bool:
    return isinstance(thing, Iterable) and not isinstance(thing, ignore or ())


def stringify(data: Iterable[object]) -> list[str]:
    return [str(item) for item in data]


def filter_falsey(data: Any, recurse_depth: int | None = None, ignore_types: Iterable[type] = ()) -> Any:
    def inner(value: Any) -> Any:
        return filter_falsey(value, recurse_depth - 1, ignore_types) if recurse_depth else value

    def stays(value: Any) -> bool:
        return bool(value) or type(value) in (bool, *ignore_types)

    if isinstance(data, dict):
        return {key: value for key, value in zip(data, map(inner, data.values())) if stays(value)}
    return type(data)(filter(stays, map(inner, data))) if is_iter(data) else data


def recursive_diff(
    old: Any,
    new: Any,
    ignore_keys: list[Any] | None = None,
    ignore_order: bool = False,
    ignore_missing_keys: bool = False,
) -> dict[str, Any]:
    """The parts of each side that the other lacks."""

    def differences(one: Any, other: Any) -> dict[str, Any]:
        return recursive_diff(one, other, ignore_keys, ignore_order, ignore_missing_keys)

    sides: dict[str, Any]
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        ignored = [*(ignore_keys or []), *(old.keys() - new.keys() if ignore_missing_keys else [])]
        old, new = ({key: it[key] for key in it if key not in ignored} for it in (old, new))
        shared = {key: differences(old[key], new[key]) for key in old if key in new}
        sides = {
            side: {
                key: shared[key][side] if key in shared else own[key] for key in own if shared.get(key) != {}
            }
            for side, own in (("old", old), ("new", new))
        }
    elif not (is_iter(old) and is_iter(new)):
        return {} if old == new else {"old": old, "new": new}
    elif ignore_order or isinstance(old, set):
        sides = {
            "old": type(old)(item for item in old if all(differences(item, other) for other in new)),
            "new": type(new)(item for item in new if all(differences(other, item) for other in old)),
        }
    else:
        pairs = list(map(differences, old, new))
        sides = {
            side: [pair[side] for pair in pairs if pair] + list(own)[len(pairs) :]
            for side, own in (("old", old), ("new", new))
        }
    return sides if any(sides.values()) else {}


flatten = jinja_filter("flatten")
mysql_to_dict = jinja_filter("mysql_to_dict")
sorted_ignorecase = jinja_filter("sorted_ignorecase")
substr_in_list = jinja_filter("substring_in_list")
