"""Helpers that custom modules import. They also load singly, as `__utils__`, so use no relative import."""

from salt._support import importing_on_use

__getattr__ = importing_on_use(__name__)
