"""Whose mail it is: which client sent it, also behind a relay, and whether that one is ours."""

import re
from functools import lru_cache
from ipaddress import IPv6Address, ip_address

from genremilter.features.envelope import Envelope, IPAddress
from genremilter.settings import Networks

# The client chooses its HELO, and may spell an address there. Postfix and Sendmail write
# "from HELO (NAME [ADDRESS])", and Exim "from NAME ([ADDRESS] helo=HELO)" or "from [ADDRESS] (".
_EXIM_UNNAMED = re.compile(r"from \[([^\]]+)\](?::\d+)? \((?:port=\d+ )?helo=([^\s)]*)")
_HOP = re.compile(r"from (\S+) (?:\((?:\S+ )?\[([^\]]+)\](?:.*?helo=([^\s)]*))?|by )")


@lru_cache(maxsize=1024)
def parse_client(text: str) -> IPAddress | None:
    try:
        address = ip_address(text.lower().removeprefix("ipv6:"))
    except ValueError:
        return None
    return (address.ipv4_mapped if isinstance(address, IPv6Address) else None) or address


def is_within(client: IPAddress | None, networks: Networks) -> bool:
    return client is not None and any(client in network for network in networks)


def behind_relays(envelope: Envelope, received: list[bytes], relays: Networks) -> Envelope:
    """The envelope with the first client that is no relay, or with no client if none is named.

    A relay's hop from its own loopback, as after a content filter, is still the relay.
    """
    if not is_within(envelope.client, relays):
        return envelope
    for value in received:
        client, helo = _hop(" ".join(value.decode("latin-1").split()))
        if client is None:
            break
        if not (client.is_loopback or is_within(client, relays)):
            return envelope._replace(client=client, helo=helo)
    return envelope._replace(client=None, helo="")


def _hop(received: str) -> tuple[IPAddress | None, str]:
    if unnamed := _EXIM_UNNAMED.match(received):
        return parse_client(unnamed[1]), unnamed[2]
    if hop := _HOP.match(received):
        return parse_client(hop[2] or hop[1].strip("[]")), hop[3] or hop[1]
    return None, ""
