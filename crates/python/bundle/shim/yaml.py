"""Stands in for PyYAML where the interpreter has none. Salt brings it, so custom code counts on it."""

from __future__ import annotations

from typing import IO, Any

from brine_host import yaml_text

YAMLError = yaml_text.YAMLError
# There is nothing to choose: all is plain data.
Loader = SafeLoader = CSafeLoader = FullLoader = Dumper = SafeDumper = CSafeDumper = None


def load(stream: Any, Loader: None = None) -> Any:
    return yaml_text.load(stream, by_salts_rules=False)


def dump(data: object, stream: IO[str] | None = None, Dumper: None = None, **options: Any) -> Any:
    return yaml_text.dump(data, stream, {"default_flow_style": False, **options})


safe_load = full_load = load
safe_dump = dump


def __getattr__(name: str) -> Any:
    raise AttributeError(f"Brine's yaml module has no '{name}'; install PyYAML in `python_interpreter`")
