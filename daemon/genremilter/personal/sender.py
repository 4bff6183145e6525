"""Who a message claims to be from, and what backs that claim."""

import re
from hashlib import blake2b
from typing import NamedTuple

from genremilter.features.domains import registered_domain
from genremilter.features.regions import Regions

_LIST_FIELDS = ("list-post", "x-beenthere", "mailing-list", "x-mailing-list")
_ADDRESS = re.compile(r"(?<![\w.+=-])[\w.+=-]+@[\w.-]+")
_METHODS = ("dkim", "spf", "dmarc")


class Sender(NamedTuple):
    address: str
    """Empty if From names no mailbox, or several."""
    is_list: bool
    signed: bool
    """A DKIM or SPF pass is aligned with the address (RFC 7489 3.1, relaxed)."""
    network: str
    """The client's /24 or /64, with a dot between its bytes. A file has none."""

    @property
    def key(self) -> bytes:
        return key_of(f"list {self.address}" if self.is_list else self.address)

    @property
    def whole_domain(self) -> "Sender":
        """Anyone can be the first to write under a new address, but not under a known domain."""
        domain = registered_domain(self.address.rpartition("@")[2])
        return self._replace(address=f"@{domain}" if domain else "", is_list=False)


def key_of(name: str) -> bytes:
    """Stands for a user or a sender in notes, which thus hold no address."""
    return blake2b(name.encode(errors="replace"), digest_size=12).digest()


def author_of(regions: Regions) -> Sender:
    local, domain = regions.get("from-local", ""), regions.get("from-domain", "")
    is_one = local and domain and " " not in local and " " not in domain
    return _sender(f"{local}@{domain}" if is_one else "", False, regions)


def sender_of(regions: Regions) -> Sender:
    """The mailing list that it was posted to, or else its author."""
    for name in _LIST_FIELDS:
        if name in regions and (address := _ADDRESS.search(regions[name])):
            return _sender(address[0].lower(), True, regions)
    return author_of(regions)


def _sender(address: str, is_list: bool, regions: Regions) -> Sender:
    signed = False
    if address and (results := regions.get("authentication")):
        domain = registered_domain(address.rpartition("@")[2])
        signed = any(f" {method}-domain:{domain} " in f" {results} " for method in _METHODS)
    kind, _, network = regions.get("envelope", "").partition(" ")[0].partition(":")
    return Sender(address, is_list, signed, network if kind == "network" else "")


def provider_of(network: str) -> str:
    """The /16 or /32 around a network: bulk senders move about in it."""
    return network[:11] if network.count(".") > 2 else network.rpartition(".")[0]


def is_threaded(regions: Regions) -> bool:
    return "in-reply-to" in regions or "references" in regions
