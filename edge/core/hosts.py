"""Telling addresses from names, and this machine from others."""

import ipaddress


def ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    """No other name counts, since what it resolves to may change."""
    address = ip_address(host)
    return host == "localhost" if address is None else address.is_loopback
