"""What the genre router sees of a message: its words, the 4-grams of its lead, and a few facts.

Left out on purpose: markup, MIME structure, links, lengths, mail software and the sender's domain.
In the corpora they tell the year and the mailbox, not the genre (Kochanski's room numbers).
"""

import string
from functools import cache
from zlib import crc32

import numpy as np

from genremilter.features.hashing import Hashes
from genremilter.features.regions import Regions

ROUTED_REGIONS = ("subject", "text")

_POSTING_FIELDS = ("list-post", "mailing-list", "x-mailing-list", "x-beenthere")
_REPLY_PREFIXES = ("re:", "aw:")
_BLANK_LENGTH = 20
_LEAD_BYTES = 320
_GRAM_BYTES = 4
_FOLDED = bytes.maketrans(
    (string.ascii_uppercase + string.digits).encode(), (string.ascii_lowercase + "0" * 10).encode()
)
_MULTIPLIER = np.uint32(2654435761)  # Knuth's: the high bits of the product mix all four bytes.


def routing_features(regions: Regions, content: Hashes) -> tuple[Hashes, ...]:
    """`content` is `hash_words(regions, ROUTED_REGIONS)`, which the spam model needs anyway."""
    data = lead(regions)
    grams: Hashes = np.ndarray(len(data) - _GRAM_BYTES + 1, "<u4", data, strides=(1,))
    return _hash_facts(facts(regions)), grams * _MULTIPLIER, content


def lead(regions: Regions) -> bytes:
    """What a mail client lists: sender, subject and first words. Its 4-grams stand in for stems."""
    get = regions.get
    shown = (
        f" {get('from-name', '')[:30]} <{get('from-local', '')[:20]}@ {get('subject', '')[:80]}"
        f" {get('text', '')[:_LEAD_BYTES]}"
    )
    return shown.encode()[:_LEAD_BYTES].translate(_FOLDED)


def facts(regions: Regions) -> tuple[str, ...]:
    """How the message was sent, in terms that have kept their meaning since the 1990s."""
    if not regions.keys().isdisjoint(_POSTING_FIELDS):
        way = "posted"
    elif "list-id" in regions:
        way = "list-id"
    elif "list-unsubscribe" in regions:
        way = "unsubscribable"
    else:
        way = "direct"
    subject = regions.get("subject", "")
    found = [way]
    if "in-reply-to" in regions or "references" in regions:
        found += ("threaded", f"{way}+threaded")
    if subject[:3].lower() in _REPLY_PREFIXES:
        found.append("reply")
    if "[" in subject[:5]:
        found.append(f"{way}+tagged")
    if regions.get("auto-submitted", "no") != "no":
        found.append("auto-submitted")
    if len(regions.get("text", "")) < _BLANK_LENGTH:
        found.append("blank")
    return tuple(found)


@cache
def _hash_facts(found: tuple[str, ...]) -> Hashes:
    return np.array([crc32(fact.encode()) for fact in found], np.uint32)
