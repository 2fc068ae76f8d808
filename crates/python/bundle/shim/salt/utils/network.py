"""Addresses and interfaces."""

from __future__ import annotations

import ipaddress
import re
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


def is_loopback(ip_addr: str) -> bool:
    return is_ip(ip_addr) and ipaddress.ip_address(ip_addr).is_loopback


def is_ipv4_subnet(cidr: str) -> bool:
    return "/" in cidr and _parses(ipaddress.IPv4Network)(cidr)


def is_ipv6_subnet(cidr: str) -> bool:
    return "/" in cidr and _parses(ipaddress.IPv6Network)(cidr)


def cidr_to_ipv4_netmask(cidr_bits: int | str) -> str:
    is_length = str(cidr_bits).isdigit() and 0 < int(cidr_bits) <= 32
    return str(ipaddress.IPv4Network((0, int(cidr_bits))).netmask) if is_length else ""


def get_net_size(mask: str) -> int:
    return len(f"{int(ipaddress.IPv4Address(mask)):032b}".rstrip("0"))


def ip_bracket(addr: object, strip: bool = False) -> str:
    address = ipaddress.ip_address(str(addr).strip("[]"))
    return str(address) if strip or address.version == 4 else f"[{address}]"


def sanitize_host(host: str) -> str:
    return host if is_ip(host) else re.sub(r"[^\w.-]", "", host[:255], flags=re.ASCII)


def host_to_ips(host: str) -> list[Any] | None:
    try:
        return [address[0] for *_, address in socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        return None


def ip_to_host(ip: str) -> str | None:
    try:
        return socket.gethostbyaddr(ip)[0]
    except (OSError, UnicodeError):
        return None
