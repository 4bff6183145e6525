"""The administrator's allow and block lists: addresses, domains and client networks."""

import re
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

_NETWORK = re.compile(r"[\d.]+(/.*)?|[\da-f:.]*:[\da-f:.]*(/.*)?")
_NAME = re.compile(r'(?:([^\s<>()",;:@*]+)@|\*?@|\*?\.)?((?:[\w-]+\.)*[\w-]+)\.?')

Rank = tuple[int, int]
"""How specific an entry is: an address outranks a domain, and a domain a network."""
UNLISTED: Rank = (0, 0)
BY_ADDRESS: Rank = (3, 0)


class SenderList:
    """Raises ValueError for an entry of no known form."""

    def __init__(self, entries: Iterable[str] = ()) -> None:
        self.entries = frozenset(map(_parse, entries))
        self._networks = [entry for entry in self.entries if not isinstance(entry, str)]

    def __bool__(self) -> bool:
        return bool(self.entries)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SenderList) and self.entries == other.entries

    def __hash__(self) -> int:
        return hash(self.entries)

    def rank_of_address(self, address: str) -> Rank:
        """A domain covers those below it."""
        if "@" in address and address in self.entries:
            return BY_ADDRESS
        domain = address.rpartition("@")[2].rstrip(".")
        while domain and domain not in self.entries:
            domain = domain.partition(".")[2]
        return (2, len(domain)) if domain else UNLISTED

    def rank_of_client(self, client: IPv4Address | IPv6Address | None) -> Rank:
        ranks = ((1, each.prefixlen) for each in self._networks if client and client in each)
        return max(ranks, default=UNLISTED)


def _parse(entry: str) -> str | IPv4Network | IPv6Network:
    if _NETWORK.fullmatch(entry):
        return ip_network(entry, strict=False)
    if not (name := _NAME.fullmatch(entry)):
        raise ValueError(f"{entry!r} is no address, domain or network")
    domain = name[2].encode("idna").decode()
    return f"{name[1]}@{domain}" if name[1] else domain
