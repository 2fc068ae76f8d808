"""What returners share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ._support import built_in


def get_returner_options(
    virtualname: str | None = None,
    ret: Mapping[str, Any] | None = None,
    attrs: Mapping[str, str] | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """The job's `ret_kwargs`, over a profile, over the settings under `ret_config`, over the usual ones."""
    job, setting = ret or {}, built_in("config.option")
    sections = [virtualname] + ([f"{job['ret_config']}.{virtualname}"] if job.get("ret_config") else [])
    options = {name: value for name, value in (kwargs.get("defaults") or {}).items() if name in (attrs or {})}
    for section in sections:
        nested = setting(str(section)) or {}
        found = {name: nested.get(key, setting(f"{section}.{key}")) for name, key in (attrs or {}).items()}
        options.update({name: value for name, value in found.items() if value not in (None, "")})
    chosen = options.get(kwargs.get("profile_attr"))
    if profile := chosen and setting(chosen):
        options.update(
            {name: profile.get(f"{virtualname}.{key}") for name, key in kwargs["profile_attrs"].items()}
        )
    return {**options, **job.get("ret_kwargs", {})}
