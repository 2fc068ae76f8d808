"""Brine's stand-in for the parts of the salt package that custom modules commonly import."""

from ._support import importing_on_use

__getattr__ = importing_on_use(__name__)
