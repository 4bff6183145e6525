"""The words behind the slots of the `words` member, which hashing does not keep."""

from collections.abc import Iterator

from genremilter.features.hashing import hash_words, to_slots, words
from genremilter.features.regions import Regions
from genremilter.features.routing import ROUTED_REGIONS
from genremilter.features.vectors import TABLE_BITS, UNROUTED_REGIONS

WORD_REGIONS = (*ROUTED_REGIONS, *UNROUTED_REGIONS)


def named_words(regions: Regions) -> Iterator[tuple[str, str, int]]:
    """The region, word and slot of each feature, in the order of the member's slots.

    The words are text from mail, so take care in showing them.
    """
    for region in WORD_REGIONS:
        if text := regions.get(region):
            slots = to_slots(hash_words(regions, (region,)), TABLE_BITS["words"]).tolist()
            for word, slot in zip(dict.fromkeys(words(region, text)), slots, strict=True):
                yield region, word.decode(errors="replace"), slot
