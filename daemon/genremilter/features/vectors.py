"""What each member of a model reads: a selection of regions, hashed into its table's slots."""

import numpy as np

from genremilter.features.fields import ADDRESS_REGIONS, PLAIN_FIELDS
from genremilter.features.hashing import Grams, Hashes, distinct_slots, hash_words, to_slots
from genremilter.features.regions import TOKEN_REGIONS, Regions
from genremilter.features.routing import ROUTED_REGIONS

TABLE_BITS = {
    "words": 20,
    "header": 20,
    "body": 21,
    "envelope": 16,
    "tricks": 12,
    "opening": 22,
    "everything": 23,
}

# The default reads what paid in an ablation. Other fields count only by their presence.
_HEADER = (
    *("from-name", "from-local", "from-domain", "to-name", "to-local", "to-domain", "cc-domain"),
    *("reply-to-domain", "sender", "message-id", "x-mailer", "user-agent", "content-type"),
    *("list-id", "subject"),
)
# A sender may hide any words at no cost, so the default counts the trick but not the words.
_BODY = ("text", "markup", "links", "attachments")
# These have members of their own. So a file, which has no envelope, scores as the live message
# does until envelopes have been learned.
_APART = ("envelope", "tricks")
_FACTS = tuple(sorted(TOKEN_REGIONS.difference(_APART)))
UNROUTED_REGIONS = tuple(name for name in (*_HEADER, *_BODY, *_FACTS) if name not in ROUTED_REGIONS)

_HEADER_GRAMS = Grams((*_HEADER, "fields"), shaped=("subject", "message-id"))
_BODY_GRAMS = Grams(("subject", *_BODY), windows={"text": 1000, "links": 300})
_OPENING_GRAMS = Grams(("opening",))
_KOCHANSKI_GRAMS = {
    f"{group} {size}": Grams(names, shaped, size)
    for group, names, shaped in (
        ("header", ("subject", *ADDRESS_REGIONS, *PLAIN_FIELDS), ("subject", "message-id")),
        ("body", (*_BODY, "hidden"), ("text", "markup")),
    )
    for size in (2, 3, 4)
}
_NO_SLOTS = np.zeros(0, np.uint32)


def default_slots(regions: Regions, content: Hashes) -> dict[str, Hashes]:
    """`content` holds the words of the routed regions, which are hashed once for both uses."""
    words = np.concatenate((content, hash_words(regions, UNROUTED_REGIONS)))
    slots = {
        "words": to_slots(words, TABLE_BITS["words"]),
        "header": distinct_slots(_HEADER_GRAMS.hashes(regions), TABLE_BITS["header"]),
        "body": distinct_slots(_BODY_GRAMS.hashes(regions), TABLE_BITS["body"]),
    }
    for name in _APART:
        present = regions.get(name)
        slots[name] = (
            to_slots(hash_words(regions, (name,)), TABLE_BITS[name]) if present else _NO_SLOTS
        )
    return slots


def opening_slots(regions: Regions, content: Hashes) -> dict[str, Hashes]:
    return {"opening": distinct_slots(_OPENING_GRAMS.hashes(regions), TABLE_BITS["opening"])}


def kochanski_slots(regions: Regions, content: Hashes) -> dict[str, Hashes]:
    """The full set of Kochanski 2.3, in groups whose features are correlated to a like degree."""
    groups = {name: grams.hashes(regions) for name, grams in _KOCHANSKI_GRAMS.items()}
    groups["facts"] = hash_words(regions, (*_FACTS, *_APART))
    return {name: distinct_slots(found, TABLE_BITS["everything"]) for name, found in groups.items()}
