"""For reading a beacon's configuration, which is a list of dicts."""

from __future__ import annotations

from collections.abc import Container
from typing import Any


def list_to_dict(config: list[dict[str, Any]]) -> dict[str, Any]:
    return {name: value for item in config for name, value in item.items()}


def remove_hidden_options(config: list[dict[str, Any]], whitelist: Container[str]) -> list[dict[str, Any]]:
    def is_shown(name: str) -> bool:
        return name in whitelist or not name.startswith("_")

    config[:] = [item for item in config if all(map(is_shown, item))]
    return config
