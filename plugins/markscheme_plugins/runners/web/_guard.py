"""Which addresses a model may reach. What a model is told is never translated."""

import contextlib
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import markscheme as ms

from ._settings import Settings

_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_ISATAP = (b"\x00\x00\x5e\xfe", b"\x02\x00\x5e\xfe")
# What `is_global` lets through, in some or all versions of Python.
_NOT_PUBLIC = [
    ip_network("168.63.129.16/32"),  # Azure's host services
    ip_network("192.0.0.0/24"),  # protocol assignments
    ip_network("192.88.99.0/24"),  # 6to4 relays
    ip_network("2001::/23"),  # protocol assignments, Teredo among them
    ip_network("2002::/16"),  # 6to4
    ip_network("3fff::/20"),  # documentation
]


class Forbidden(Exception):
    """A URL that may not be fetched. The argument says why."""


async def checked_addresses(
    host: str, port: int, settings: Settings, context: ms.Context
) -> list[str]:
    """Return the addresses to connect to. A second look-up could give others."""
    addresses = await context.call(_resolve, host, port)
    if not settings.lists(host, port) and not all(map(_is_public, addresses)):
        # Without the address, which would let a model map the network by its names.
        raise Forbidden(f"{host} is not a public address, and web.allow_hosts does not list it.")
    return [str(address) for address in addresses]


def _resolve(host: str, port: int) -> list[IPv4Address | IPv6Address]:
    with contextlib.suppress(ValueError):
        return [ip_address(host)]
    with contextlib.suppress(OSError):  # decimal, octal, hexadecimal and short spellings
        return [ip_address(socket.inet_aton(host))]
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        embedded = IPv4Address(address.packed[12:])
        if address.ipv4_mapped or address in _NAT64:
            return _is_public(embedded)
        if address not in _UNICAST or address.scope_id:
            return False
        if address.packed[8:12] in _ISATAP and not _is_public(embedded):
            return False
    special = address.is_multicast or any(address in network for network in _NOT_PUBLIC)
    return address.is_global and not special
