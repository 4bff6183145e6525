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
_REGIONS_OF = {name: [f"{name}-{piece}" for piece in Address._fields] for name in ADDRESS_FIELDS}


@lru_cache(maxsize=1024)  # Senders and recipients recur.
def _read_addresses(value: str) -> tuple[Address, Address, tuple[str, ...]] | None:
    """All the mailboxes joined, the first one, and the tricks in their names."""
    if not (found := addresses(value)):
        return None
    tricks: set[str] = set()
    names, locals_, domains = map(" ".join, zip(*found, strict=True)) if found[1:] else found[0]
    joined = Address(repair(names, limits.FIELD_WINDOW, tricks), locals_.strip(), domains.strip())
    return joined, found[0], tuple(tricks)


def field_regions(message: Message, signs: set[str]) -> dict[str, str]:
    """The header's regions. What is odd about the addresses is added to `signs`."""
    regions = {"subject": message.subject}
    first: dict[str, Address] = {}
    for name, value in message.fields.items():
        if name not in _REGIONS_OF:
            regions.setdefault(name, value[: limits.FIELD_WINDOW])  # The subject is there already.
        elif found := _read_addresses(value[:_ADDRESS_WINDOW]):
            names, locals_, domains = _REGIONS_OF[name]
            (regions[names], regions[locals_], regions[domains]), first[name], tricks = found
            message.tricks.update(tricks)
    regions["fields"] = " ".join(message.fields)

    if sender := first.get("from"):
        if names_another_domain(regions["from-name"], sender.domain):
            signs.add("name-names-another-domain")
        if (reply := first.get("reply-to")) and reply[1:] != sender[1:]:
            same_owner = registered_domain(reply.domain) == registered_domain(sender.domain)
            signs.add("reply-to-another-address" if same_owner else "reply-to-another-domain")
    return regions
