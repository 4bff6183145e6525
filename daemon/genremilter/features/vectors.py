"""What each member of a model reads: a selection of regions, hashed into its table's slots."""

import numpy as np

from genremilter.features.fields import ADDRESS_REGIONS, PLAIN_FIELDS
from genremilter.features.hashing import Hashes, distinct_slots, hash_grams, hash_words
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

_HEADER = ("subject", *ADDRESS_REGIONS, *PLAIN_FIELDS)
# A sender may hide any words at no cost, so the default counts the trick but not the words.
_BODY = ("text", "markup", "links", "attachments")
# These have members of their own. So a file, which has no envelope, scores as the live message
# does until envelopes have been learned.
_APART = ("envelope", "tricks")
_FACTS = tuple(sorted(TOKEN_REGIONS.difference(_APART)))
_UNROUTED = tuple(name for name in (*_HEADER, *_BODY, *_FACTS) if name not in ROUTED_REGIONS)


def _word_slots(hashes: Hashes, table: str) -> Hashes:
    return hashes >> np.uint32(32 - TABLE_BITS[table])


def default_slots(regions: Regions, content: Hashes) -> dict[str, Hashes]:
    """`content` holds the words of the routed regions, which are hashed once for both uses."""
    header = hash_grams(regions, (*_HEADER, *_FACTS), shaped=("subject", "message-id"))
    body = hash_grams(regions, ("subject", *_BODY), shaped=("text", "markup"))
    return {
        "words": _word_slots(np.concatenate((content, hash_words(regions, _UNROUTED))), "words"),
        "header": distinct_slots(header, TABLE_BITS["header"]),
        "body": distinct_slots(body, TABLE_BITS["body"]),
        **{name: _word_slots(hash_words(regions, (name,)), name) for name in _APART},
    }


def opening_slots(regions: Regions, content: Hashes) -> dict[str, Hashes]:
    return {"opening": distinct_slots(hash_grams(regions, ("opening",)), TABLE_BITS["opening"])}


def kochanski_slots(regions: Regions, content: Hashes) -> dict[str, Hashes]:
    """The full set of Kochanski 2.3, in groups whose features are correlated to a like degree."""
    groups = {"facts": hash_words(regions, (*_FACTS, *_APART))}
    for size in (2, 3, 4):
        groups[f"header {size}"] = hash_grams(regions, _HEADER, ("subject", "message-id"), size)
        groups[f"body {size}"] = hash_grams(regions, (*_BODY, "hidden"), ("text", "markup"), size)
    return {name: distinct_slots(found, TABLE_BITS["everything"]) for name, found in groups.items()}
