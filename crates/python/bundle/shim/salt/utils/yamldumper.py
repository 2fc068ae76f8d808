"""Writing YAML."""

from .yaml import dump, safe_dump

__all__ = ["dump", "safe_dump"]
