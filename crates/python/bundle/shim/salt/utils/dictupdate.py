"""Merging nested dicts."""

from __future__ import annotations

import copy
from collections.abc import Mapping, MutableMapping
from typing import Any

from salt._support import built_in


def update(dest: Any, upd: Any, recursive_update: bool = True, merge_lists: bool = False) -> Any:
    """Changes `dest` in place, which is why it is not left to Brine."""
    if not (isinstance(dest, MutableMapping) and isinstance(upd, Mapping)):
        raise TypeError("Cannot update using non-dict types in dictupdate.update()")
    for key, new in upd.items():
        old = dest.get(key) if recursive_update else None
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            new = update(old, new, merge_lists=merge_lists)
        elif merge_lists and isinstance(old, list) and isinstance(new, list):
            new = copy.deepcopy(old) + [item for item in new if item not in old]
        dest[key] = new
    return dest


def merge(
    obj_a: Any, obj_b: Any, strategy: str = "smart", renderer: str = "yaml", merge_lists: bool = False
) -> Any:
    return built_in("slsutil.merge")(obj_a, obj_b, strategy, renderer, merge_lists)


def merge_recurse(obj_a: Any, obj_b: Any, merge_lists: bool = False) -> Any:
    return update(copy.deepcopy(obj_a), obj_b, merge_lists=merge_lists)


def merge_overwrite(obj_a: Any, obj_b: Any, merge_lists: bool = False) -> Any:
    return merge(obj_a, obj_b, "overwrite", merge_lists=merge_lists)


def merge_list(obj_a: Any, obj_b: Any) -> Any:
    return merge(obj_a, obj_b, "list")


def ensure_dict_key(in_dict: Any, keys: str, delimiter: str = ":") -> Any:
    _parent(in_dict, keys + delimiter, delimiter)
    return in_dict


def set_dict_key_value(in_dict: Any, keys: str, value: object, delimiter: str = ":") -> Any:
    parent, last = _parent(in_dict, keys, delimiter)
    parent[last] = value
    return in_dict


def update_dict_key_value(in_dict: Any, keys: str, value: Any, delimiter: str = ":") -> Any:
    _held(in_dict, keys, delimiter, {}).update(value)
    return in_dict


def append_dict_key_value(in_dict: Any, keys: str, value: object, delimiter: str = ":") -> Any:
    return extend_dict_key_value(in_dict, keys, [value], delimiter)


def extend_dict_key_value(in_dict: Any, keys: str, value: Any, delimiter: str = ":") -> Any:
    _held(in_dict, keys, delimiter, []).extend(value)
    return in_dict


def _held(in_dict: Any, keys: str, delimiter: str, empty: object) -> Any:
    parent, last = _parent(in_dict, keys, delimiter)
    if parent.get(last) is None:
        parent[last] = empty
    return parent[last]


def _parent(in_dict: Any, keys: str, delimiter: str) -> tuple[Any, str]:
    *path, last = keys.split(delimiter)
    parent = in_dict
    for key in path:
        if not isinstance(parent.get(key), dict):
            parent[key] = {}
        parent = parent[key]
    return parent, last
