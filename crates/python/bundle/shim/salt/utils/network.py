"""Addresses and interfaces."""

from __future__ import annotations

import ipaddress
import socket
from typing import Any, Callable

from salt._support import built_in

interfaces = built_in("network.interfaces")
ip_addrs = built_in("network.ip_addrs")
ip_addrs6 = built_in("network.ip_addrs6")
subnets = built_in("network.subnets")
calc_net = built_in("network.calc_net")
hw_addr = built_in("network.hw_addr")
get_fqhostname = socket.getfqdn


def _parses(parse: Callable[[str], object]) -> Callable[[Any], bool]:
    def check(ip_addr: Any) -> bool:
        try:
            return parse(ip_addr) is not None
        except ValueError:
            return False

    return check


is_ip = _parses(ipaddress.ip_address)
is_ipv4 = _parses(ipaddress.IPv4Address)
is_ipv6 = _parses(ipaddress.IPv6Address)
is_subnet = _parses(ipaddress.ip_network)


def in_subnet(cidr: str, addr: str | list[str] | None = None) -> bool:
    addresses = ip_addrs() + ip_addrs6() if addr is None else [addr] if isinstance(addr, str) else addr
    return is_subnet(cidr) and any(ipaddress.ip_address(it) in ipaddress.ip_network(cidr) for it in addresses)
