"""A few bytes that tell how much of their wording two messages share.

This is one-permutation MinHash: the hashes of the words fall into bins, and each bin keeps a byte
of its least. Two sketches agree in about the share of bins that the texts do in words (Jaccard).
"""

import sys
from math import ceil

import numpy as np
from numpy.typing import NDArray

from genremilter.features.hashing import Hashes, hash_words
from genremilter.features.regions import Regions

BINS = 64
BLANK = bytes(BINS)
"""The sketch of a message with too few words to tell it from others."""

_FEWEST_WORDS = 10
_STANDING_IN = ("links", "attachments")
_BIN_STARTS = np.arange(0, 2**32, 2**32 // BINS).astype(np.uint32)
_LOW_BYTE = 0 if sys.byteorder == "little" else 3
_ONES = np.ones(BINS, np.uint8)


def sketch_of(regions: Regions, content: Hashes | None = None) -> bytes:
    """`content` is an Example's, to save hashing the text again. The subject is left out."""
    if content is None:
        words = hash_words(regions, ("text",)).copy()
    else:
        words = content[len(hash_words(regions, ("subject",))) :].copy()
    if len(words) < _FEWEST_WORDS:
        words = np.concatenate((words, hash_words(regions, _STANDING_IN)))
    if len(words) < _FEWEST_WORDS:
        return BLANK
    words.sort()
    # An empty bin borrows from the next.
    return words.take(words.searchsorted(_BIN_STARTS), mode="wrap").tobytes()[_LOW_BYTE::4]


def alike(sketch: bytes, sketches: bytes, least: float) -> list[int]:
    """The places of those of the joined `sketches` that are at least so like `sketch`."""
    rows: NDArray[np.uint8] = np.ndarray((len(sketches) // BINS, BINS), np.uint8, sketches)
    counts = (rows == np.frombuffer(sketch, np.uint8)).view(np.uint8).dot(_ONES).tobytes()
    fewest = ceil(least * BINS)
    if max(counts, default=0) < fewest:
        return []
    return [place for place, count in enumerate(counts) if count >= fewest]
