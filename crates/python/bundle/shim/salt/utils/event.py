"""Making tags, and firing events on the bus of the daemon at hand."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from brine_host import dunders

from salt._support import Client, built_in


def tagify(suffix: object = "", prefix: object = "", base: object = "salt") -> str:
    rest = suffix if isinstance(suffix, Iterable) and not isinstance(suffix, str) else [suffix]
    words = (part.decode() if isinstance(part, bytes) else str(part) for part in (base, prefix, *rest))
    return "/".join(filter(None, words))


class SaltEvent(Client):
    def __init__(self, node: str, *args: object, **kwargs: object) -> None:
        self._node = node

    def fire_event(self, data: dict[str, Any], tag: str, timeout: object = None) -> Any:
        if self._node != "master":
            return built_in("event.fire")(data, tag)
        if dunders.opts["__role"] == "master":
            return dunders.built_in("runners", "event.send")(tag, data)
        return built_in("saltutil.runner")("event.send", arg=[tag, data])


get_event = SaltEvent


def get_master_event(*args: object, **kwargs: object) -> SaltEvent:
    return SaltEvent("master")
