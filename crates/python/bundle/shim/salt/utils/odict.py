"""The ordered dict, which is the standard library's."""

from collections import OrderedDict

__all__ = ["OrderedDict"]
