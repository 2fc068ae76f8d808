"""Which keys of two dicts differ."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Callable, NamedTuple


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


class Change(NamedTuple):
    path: tuple[Any, ...]
    old: Any
    new: Any


class RecursiveDictDiffer:
    NONE_VALUE = "<_null_>"

    def __init__(
        self, past_dict: Mapping[Any, Any], current_dict: Mapping[Any, Any], ignore_missing_keys: bool = True
    ) -> None:
        self.past_dict, self.current_dict = past_dict, current_dict
        changes = self._compare((), past_dict, current_dict)
        self._changes = [it for it in changes if not (ignore_missing_keys and it.new is self.NONE_VALUE)]
        self.diffs = self._nested(lambda change: {"new": change.new, "old": change.old})
        self.new_values = self._nested(lambda change: change.new)
        self.old_values = self._nested(lambda change: change.old)

    def _compare(self, path: tuple[Any, ...], old: Any, new: Any) -> Iterator[Change]:
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            for key in {**new, **old}:
                yield from self._compare((*path, key), *(it.get(key, self.NONE_VALUE) for it in (old, new)))
        elif old != new:
            yield Change(path, old, new)

    def _nested(self, leaf: Callable[[Change], object]) -> dict[Any, Any]:
        tree: dict[Any, Any] = {}
        for change in self._changes:
            parent = tree
            for key in change.path[:-1]:
                parent = parent.setdefault(key, {})
            parent[change.path[-1]] = leaf(change)
        return tree

    def _paths(self, has_old: bool, has_new: bool, separator: str) -> list[str]:
        return sorted(
            separator.join(map(str, path))
            for path, old, new in self._changes
            if (old is not self.NONE_VALUE, new is not self.NONE_VALUE) == (has_old, has_new)
        )

    def added(self, separator: str = ".") -> list[str]:
        return self._paths(False, True, separator)

    def removed(self, separator: str = ".") -> list[str]:
        return self._paths(True, False, separator)

    def changed(self, separator: str = ".") -> list[str]:
        return self._paths(True, True, separator)


recursive_diff = RecursiveDictDiffer
