"""The reports of states."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


def gen_tag(low: Mapping[str, Any]) -> str:
    return "_|-".join(str(low[key]) for key in ("state", "__id__", "name", "fun"))


def merge_subreturn(
    original_return: dict[str, Any], sub_return: Mapping[str, Any], subkey: str | None = None
) -> dict[str, Any]:
    whole, said, added = original_return, original_return.get("comment", []), sub_return["comment"]
    lines = added if isinstance(added, list) else [added]
    whole["comment"] = (
        said + lines if isinstance(said, list) else "\n".join([said, *lines] if said else lines)
    )
    if sub_return["changes"]:
        whole["changes"] = {**whole.get("changes", {}), subkey or sub_return["name"]: sub_return["changes"]}
    if sub_return["result"] is False:
        whole["result"] = False
    return whole
