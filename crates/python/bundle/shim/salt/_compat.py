"""Old homes of parts of the standard library."""

from __future__ import annotations

import ipaddress

__all__ = ["ipaddress"]
