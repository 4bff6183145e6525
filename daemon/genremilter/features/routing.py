"""What the genre router sees of a message: its words, the 4-grams of its lead, and a few facts.

Left out on purpose: markup, MIME structure, links, lengths, mail software and the sender's domain.
In the corpora they tell the year and the mailbox, not the genre (Kochanski's room numbers).
"""

import string
from functools import cache
from zlib import crc32

from genremilter.features.hashing import Hashes
from genremilter.features.regions import Regions

ROUTED_REGIONS = ("subject", "text")

_REPLY_PREFIXES = ("re:", "aw:")
_BLANK_LENGTH = 10
_LEAD_BYTES = 203
_FOLDED = bytes.maketrans(
    (string.ascii_uppercase + string.digits).encode(), (string.ascii_lowercase + "0" * 10).encode()
)


def routing_features(regions: Regions, content: Hashes) -> tuple[bytes, bytes, bytes]:
    """The 4-byte keys of the facts, the 4-grams and the words.

    `content` is `hash_words(regions, ROUTED_REGIONS)`, which the spam model needs anyway.
    """
    return (
        _fact_keys(facts(regions)),
        _lead_grams(regions),
        content.astype("<u4", copy=False).tobytes(),
    )


def facts(regions: Regions) -> tuple[str, ...]:
    """How the message was sent, in terms that have kept their meaning since the 1990s."""
    if (
        "list-post" in regions
        or "mailing-list" in regions
        or "x-mailing-list" in regions
        or "x-beenthere" in regions
    ):
        way = "posted"
    elif "list-id" in regions:
        way = "list-id"
    else:
        way = "unsubscribable" if "list-unsubscribe" in regions else "direct"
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
        found += ("blank",) if subject else ("blank", "blank+untitled")
    return tuple(found)


@cache
def _fact_keys(found: tuple[str, ...]) -> bytes:
    return b"".join(crc32(fact.encode()).to_bytes(4, "little") for fact in found)


def _lead_grams(regions: Regions) -> bytes:
    """The lead is what a mail client lists: sender, subject and first words. Its 4-grams stand in
    for stems, and its digits count by their shape."""
    get = regions.get
    shown = (
        f" {get('from-name', '')[:30]} <{get('from-local', '')[:20]}@ {get('subject', '')[:80]}"
        f" {get('text', '')[:_LEAD_BYTES]}   "
    )
    lead = shown.encode()[:_LEAD_BYTES].translate(_FOLDED)
    # Four copies, each a byte further on and read four bytes at a time, hold every 4-gram.
    size = (len(lead) - 3) // 4 * 4
    return b"".join((lead[:size], lead[1 : size + 1], lead[2 : size + 2], lead[3 : size + 3]))
