"""Whether text is an address."""

from __future__ import annotations

import ipaddress
import re


def mac(addr: str) -> bool:
    return bool(re.fullmatch(r"(?i)[\da-f]{1,2}([-:.])(?:[\da-f]{1,2}\1){4}[\da-f]{1,2}", addr))


def _version(addr: object) -> int | None:
    """Of an address, which may have a prefix length other than 0."""
    if not (isinstance(addr, str) and re.fullmatch(r"[^/]+(/[1-9]\d*)?", addr)):
        return None
    try:
        return ipaddress.ip_interface(addr).version
    except ValueError:
        return None


def ipv4_addr(addr: object) -> bool:
    return _version(addr) == 4


def ipv6_addr(addr: object) -> bool:
    return _version(addr) == 6


def ip_addr(addr: object) -> bool:
    return _version(addr) is not None


def netmask(mask: object) -> bool:
    try:
        return isinstance(mask, str) and bool(ipaddress.IPv4Network((0, mask)))
    except ValueError:
        return False
