"""The genre router: six one-against-rest logistic classifiers (Kołcz and Cormack, E3).

The most confident positive classifier names the genre, and `none` applies when none is positive.
"""

from math import sqrt
from zlib import crc32

import msgpack
import numpy as np
from numpy.typing import NDArray

from genremilter.model.logistic import add_up

GENRES = ("advertising", "listserv", "newsletter", "personal", "scam", "transactional", "none")
NONE = GENRES.index("none")
CLASSIFIERS = len(GENRES) - 1

Slots = NDArray[np.uint32]
Floats = NDArray[np.float32]

Features = tuple[bytes, bytes, bytes]
"""The 4-byte keys of a message's facts, character n-grams and words, which training weighs apart.
They are bytes because each numpy call costs more than its work on so few."""

SLOT_COUNT = 371_027  # A prime far from any power of two, since an n-gram is its own key.
MOST_FEATURES = 2**16 - 1

# Added to a message's squared length, so that one or two known words do not pass for a whole text.
LENGTH_PRIOR = 60.0

_CHECKSUM_BYTES = 4
_KEY = np.dtype("<u4")
_MODULUS = np.array(SLOT_COUNT, np.uint32)


def slots_of(keys: bytes) -> Slots:
    return np.frombuffer(keys, _KEY) % _MODULUS


class Router:
    """Knows the features in `slots`, and ignores all others.

    A feature's value is its `strength` divided by the length of the message's vector. Its
    `support` is the sum of its squared values in training, which tells how firmly its weights are
    known. `weights` has a row for each slot, and it and `biases` a column for each classifier.
    """

    def __init__(
        self, slots: Slots, strength: Floats, support: Floats, weights: Floats, biases: Floats
    ) -> None:
        self.slots, self.strength, self.support = slots, strength, support
        self.weights, self.biases = weights, biases
        self._rows = np.zeros(SLOT_COUNT, np.uint16)
        self._rows[slots] = np.arange(1, len(slots) + 1, dtype=np.uint16)
        # One sum over these rows gives a message's dot products and its squared length.
        self._terms = np.zeros((len(slots) + 1, CLASSIFIERS + 2), np.float32)
        for column, factors in enumerate((*weights.T, strength)):
            np.multiply(factors, strength, out=self._terms[1:, column])
        self._biases: list[float] = biases.tolist()

    def margins(self, features: Features) -> list[float]:
        """Each classifier's log-odds, in the order of GENRES."""
        rows = self._rows.take(slots_of(b"".join(features)))
        sums = add_up(self._terms.take(rows, 0)).tolist()  # Floats are faster than tiny arrays.
        length = sqrt(sums[CLASSIFIERS] + LENGTH_PRIOR)
        return [bias + total / length for bias, total in zip(self._biases, sums, strict=False)]

    def route(self, features: Features) -> int:
        """The message's genre, as an index into GENRES."""
        margins = self.margins(features)
        best = max(margins)
        return margins.index(best) if best > 0 else NONE

    def uncertainty(self, features: Features) -> float:
        """1 when two genres tie, `none` included, and towards 0 as one pulls ahead."""
        second, best = sorted([0.0, *self.margins(features)])[-2:]
        return 1 / (1 + best - second)

    def to_bytes(self, feature_version: int) -> bytes:
        floats = (self.strength, self.support, self.weights, self.biases)
        arrays = [self.slots.astype("<u4"), *(array.astype("<f4") for array in floats)]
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
            strength, support, weights, biases = (np.frombuffer(array, "<f4") for array in floats)
            router = cls(
                np.frombuffer(slots, "<u4"),
                strength,
                support.reshape(len(strength)),
                weights.reshape(len(strength), CLASSIFIERS),
                biases.reshape(CLASSIFIERS),
            )
        except (ValueError, TypeError, IndexError) as error:
            raise ValueError(f"the router is damaged: {error}") from error
        if version != feature_version:
            raise ValueError(f"the router has feature version {version}, not {feature_version}")
        return router


def _checksum(body: bytes | memoryview) -> bytes:
    return crc32(body).to_bytes(_CHECKSUM_BYTES, "little")
