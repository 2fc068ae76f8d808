"""Reading YAML."""

from .yaml import load, safe_load

__all__ = ["load", "safe_load"]
