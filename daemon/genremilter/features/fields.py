"""One region for each header field, with addresses split into name, local part and domain."""

from functools import lru_cache

from genremilter.features.domains import names_another_domain, registered_domain
from genremilter.message import limits
from genremilter.message.canonical import SENDER_FIELDS
from genremilter.message.headers import Address, addresses
from genremilter.message.reading import Message
from genremilter.message.repairs import repair

ADDRESS_FIELDS = ("from", "reply-to", "to", "cc")
ADDRESS_REGIONS = tuple(f"{name}-{piece}" for name in ADDRESS_FIELDS for piece in Address._fields)
PLAIN_FIELDS = tuple(name for name in SENDER_FIELDS if name not in (*ADDRESS_FIELDS, "subject"))

_ADDRESS_WINDOW = 2 * limits.FIELD_WINDOW


@lru_cache(maxsize=2048)  # Senders and recipients recur.
def _address_regions(field: str, value: str) -> tuple[dict[str, str], Address | None, set[str]]:
    """The field's regions, its first mailbox, and the tricks in its names."""
    tricks: set[str] = set()
    if not (found := addresses(value)):
        return {}, None, tricks
    names, locals_, domains = map(" ".join, zip(*found, strict=True))
    pieces = {
        f"{field}-name": repair(names, limits.FIELD_WINDOW, tricks),
        f"{field}-local": locals_.strip(),
        f"{field}-domain": domains.strip(),
    }
    return pieces, found[0], tricks


def field_regions(message: Message, signs: set[str]) -> dict[str, str]:
    """The header's regions. What is odd about the addresses is added to `signs`."""
    regions = {"subject": message.subject}
    first: dict[str, Address] = {}
    for name, value in message.fields.items():
        if name in ADDRESS_FIELDS:
            pieces, mailbox, tricks = _address_regions(name, value[:_ADDRESS_WINDOW])
            regions |= pieces
            message.tricks.update(tricks)
            if mailbox:
                first[name] = mailbox
        elif name != "subject":
            regions[name] = value[: limits.FIELD_WINDOW]
    regions["fields"] = " ".join(message.fields)

    if sender := first.get("from"):
        if names_another_domain(regions["from-name"], sender.domain):
            signs.add("name-names-another-domain")
        if (reply := first.get("reply-to")) and reply[1:] != sender[1:]:
            same_owner = registered_domain(reply.domain) == registered_domain(sender.domain)
            signs.add("reply-to-another-address" if same_owner else "reply-to-another-domain")
    return regions
