"""The genre router: six one-against-rest logistic classifiers (Kołcz and Cormack, E3).

The most confident positive classifier names the genre, and `none` applies when none is positive.
"""

from collections.abc import Sequence
from math import sqrt
from zlib import crc32

import msgpack
import numpy as np
from numpy.typing import NDArray

GENRES = ("advertising", "listserv", "newsletter", "personal", "scam", "transactional", "none")
NONE = GENRES.index("none")
CLASSIFIERS = len(GENRES) - 1

Hashes = NDArray[np.uint32]
Floats = NDArray[np.float32]

Features = Sequence[Hashes]
"""Blocks of hashes. Each is scaled on its own, so that a long text does not drown the header."""

SLOT_BITS = 20
SLOT_SHIFT = np.uint32(32 - SLOT_BITS)
MOST_FEATURES = 2**16 - 1

# Added to a block's squared length, so that one or two known words do not pass for a whole text.
LENGTH_PRIOR = 60.0

_CHECKSUM_BYTES = 4
_ONES = np.ones(4096, np.float32)


class Router:
    """Knows the features in `slots`, and ignores all others.

    A feature's value is its `rarity` divided by the length of its block. `weights` has a row for
    each slot, and it and `biases` have a column for each classifier.
    """

    def __init__(self, slots: Hashes, rarity: Floats, weights: Floats, biases: Floats) -> None:
        self.slots, self.rarity, self.weights, self.biases = slots, rarity, weights, biases
        self._rows = np.zeros(2**SLOT_BITS, np.uint16)
        self._rows[slots] = np.arange(1, len(slots) + 1, dtype=np.uint16)
        # One sum over these rows gives a block's dot products and its squared length.
        self._terms = np.zeros((len(slots) + 1, CLASSIFIERS + 2), np.float32)
        self._terms[1:, :CLASSIFIERS] = weights * rarity[:, None]
        self._terms[1:, CLASSIFIERS] = rarity * rarity
        self._biases = np.pad(biases, (0, 2))

    def margins(self, features: Features) -> Floats:
        """Each classifier's log-odds, in the order of GENRES."""
        margins = self._biases
        for block in features:
            terms = self._terms.take(self._rows.take(block >> SLOT_SHIFT), axis=0)
            sums = _ones(len(block)).dot(terms)  # Several times faster than `sum`.
            margins = margins + sums / sqrt(sums.item(CLASSIFIERS) + LENGTH_PRIOR)
        return margins[:CLASSIFIERS]

    def route(self, features: Features) -> int:
        """The message's genre, as an index into GENRES."""
        margins = self.margins(features)
        best = int(margins.argmax())
        return best if margins[best] > 0 else NONE

    def uncertainty(self, features: Features) -> float:
        """1 when two genres tie, `none` included, and towards 0 as one pulls ahead."""
        second, best = sorted([0.0, *self.margins(features).tolist()])[-2:]
        return float(1 / (1 + best - second))

    def to_bytes(self, feature_version: int) -> bytes:
        arrays = [
            self.slots.astype("<u4"),
            *(array.astype("<f4") for array in (self.rarity, self.weights, self.biases)),
        ]
        body: bytes = msgpack.packb([feature_version, *(array.tobytes() for array in arrays)])
        return _checksum(body) + body

    @classmethod
    def from_bytes(cls, data: bytes, feature_version: int) -> "Router":
        """Raises ValueError if the data is damaged, or was trained on other features."""
        body = memoryview(data)[_CHECKSUM_BYTES:]
        if not body or data[:_CHECKSUM_BYTES] != _checksum(body):
            raise ValueError("the router is damaged: its checksum does not match")
        try:
            version, slots, *floats = msgpack.unpackb(body)
            rarity, weights, biases = (np.frombuffer(array, "<f4") for array in floats)
            router = cls(
                np.frombuffer(slots, "<u4"),
                rarity,
                weights.reshape(len(rarity), CLASSIFIERS),
                biases.reshape(CLASSIFIERS),
            )
        except (ValueError, TypeError, IndexError) as error:
            raise ValueError(f"the router is damaged: {error}") from error
        if version != feature_version:
            raise ValueError(f"the router has feature version {version}, not {feature_version}")
        return router


def _ones(count: int) -> Floats:
    return _ONES[:count] if count <= len(_ONES) else np.ones(count, np.float32)


def _checksum(body: bytes | memoryview) -> bytes:
    return crc32(body).to_bytes(_CHECKSUM_BYTES, "little")
