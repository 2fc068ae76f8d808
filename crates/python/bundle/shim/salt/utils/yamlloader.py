"""Reading YAML."""

from salt.utils.yaml import load, safe_load

__all__ = ["load", "safe_load"]
