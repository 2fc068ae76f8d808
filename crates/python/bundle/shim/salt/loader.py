"""The loaders that custom code makes for itself. Each answers for the minion at hand."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable

from brine_host import dunders


def minion_mods(*args: object, **kwargs: object) -> dunders.Functions:
    return dunders.salt


def utils(*args: object, **kwargs: object) -> dunders.Functions:
    return dunders.utils


def states(*args: object, **kwargs: object) -> dunders.Functions:
    return dunders.states


def render(*args: object, **kwargs: object) -> dunders.Renderers:
    return dunders.Renderers()


def grains(*args: object, **kwargs: object) -> dict[str, Any]:
    return dunders.grains.value()


def matchers(*args: object, **kwargs: object) -> Mapping[str, Callable[..., Any]]:
    def matcher(kind: str) -> Callable[..., Any]:
        return lambda target, *args, **kwargs: dunders.built_in("modules", f"match.{kind}")(target)

    kinds = ("compound", "glob", "grain", "grain_pcre", "ipcidr", "list", "pcre", "pillar", "pillar_pcre")
    return {f"{kind}_match.match": matcher(kind) for kind in kinds}
