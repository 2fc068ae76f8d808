"""YAML as Salt reads and writes it."""

from __future__ import annotations

from typing import IO, Any

from brine_host import yaml_text

YAMLError = yaml_text.YAMLError


def safe_load(stream: Any, **kwargs: object) -> Any:
    return yaml_text.load(stream, by_salts_rules=True)


def safe_dump(data: object, stream: IO[str] | None = None, **options: object) -> Any:
    return yaml_text.dump(data, stream, {"allow_unicode": True, **options})


load = safe_load
dump = safe_dump
