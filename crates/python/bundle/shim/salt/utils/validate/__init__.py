"""Checks on what users give."""

from salt._support import importing_on_use

__getattr__ = importing_on_use(__name__)
