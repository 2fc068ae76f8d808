"""Which keys of two dicts differ."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


class DictDiffer:
    def __init__(self, current_dict: Mapping[Any, Any], past_dict: Mapping[Any, Any]) -> None:
        self.current_dict, self.past_dict = current_dict, past_dict

    def added(self) -> set[Any]:
        return set(self.current_dict) - set(self.past_dict)

    def removed(self) -> set[Any]:
        return set(self.past_dict) - set(self.current_dict)

    def unchanged(self) -> set[Any]:
        return {key for key, old in self.past_dict.items() if (key, old) in self.current_dict.items()}

    def changed(self) -> set[Any]:
        return set(self.past_dict) - self.removed() - self.unchanged()


diff = DictDiffer


def deep_diff(
    old: Mapping[Any, Any], new: Mapping[Any, Any], ignore: list[Any] | None = None
) -> dict[str, Any]:
    def only_in(one: Mapping[Any, Any], other: Mapping[Any, Any], skipped: list[Any]) -> dict[Any, Any]:
        kept = {
            key: value
            for key, value in one.items()
            if (key, value) not in other.items() and key not in skipped
        }
        both = [key for key in kept if isinstance(kept[key], Mapping) and isinstance(other.get(key), Mapping)]
        return {**kept, **{key: only_in(one[key], other[key], []) for key in both}}

    sides = {"old": only_in(old, new, ignore or []), "new": only_in(new, old, ignore or [])}
    return {side: entries for side, entries in sides.items() if entries}
