"""What the SMTP session says about a message. A file has none."""

from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple

from genremilter.features.domains import registered_domain
from genremilter.features.tokens import token

IPAddress = IPv4Address | IPv6Address


class Envelope(NamedTuple):
    client: IPAddress | None = None
    helo: str = ""
    sender: str = ""
    recipients: tuple[str, ...] = ()


def envelope_tokens(envelope: Envelope) -> list[str]:
    """Exact values only. A token that most envelopes share would mean "this was not a file"."""
    tokens = []
    if client := envelope.client:
        widths = (3, 2) if client.version == 4 else (8, 6, 4)
        spell = str if client.version == 4 else "{:02x}".format
        octets = [*map(spell, client.packed)]
        tokens += [f"network:{'.'.join(octets[:width])}" for width in widths]
    if helo := envelope.helo.lower():
        tokens.append(token("helo", registered_domain(helo)))
        if "." not in helo or helo.startswith("["):
            tokens.append("helo-is-no-name")
    if sender := envelope.sender.lower():
        tokens.append(token("sender", sender))
        tokens.append(token("sender-domain", registered_domain(sender.rpartition("@")[2])))
    return tokens
