"""Reading settings."""

from __future__ import annotations

import os
from typing import Any

from brine_host import dunders

from .utils import files, yaml


def minion_config(path: str | None = None, *args: object, **kwargs: object) -> dict[str, Any]:
    """The settings in force, under those of `path` if that is some other file."""
    settings = dunders.opts.value()
    if path and path != settings.get("conf_file") and os.path.isfile(path):
        with files.fopen(path) as other:
            settings.update(yaml.safe_load(other) or {})
    return settings


master_config = client_config = minion_config
