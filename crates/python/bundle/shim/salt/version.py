"""The release of Salt that Brine follows."""

from __future__ import annotations

from brine_host.dunders import grains

__version__ = str(grains["saltversion"])
__version_info__ = tuple(grains["saltversioninfo"])
