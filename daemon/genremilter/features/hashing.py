"""Hash the words or the byte n-grams of regions. A region's name salts its hashes."""

import re
import string
from array import array
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import repeat
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from genremilter.features.regions import TOKEN_REGIONS, Regions
from genremilter.message.charsets import beyond_ascii
from genremilter.message.patterns import lazy

Hashes = NDArray[np.uint32]

_IN_WORDS = (string.ascii_letters + string.digits + "$!%'").encode()
_LOWER_WORDS = bytes(byte if byte in _IN_WORDS or byte > 127 else 32 for byte in range(256)).lower()
_WIDE_PUNCTUATION = lazy(
    "[\xa1\xab\xbb\xbf\u060c\u2010-\u205e\u3000-\u303f\uff01-\uff0f\uff1a-\uff1f]"
)
_UNSPACED_SCRIPT = lazy("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2,}")
_SHAPES = bytes.maketrans(
    (string.ascii_lowercase + string.ascii_uppercase + string.digits).encode(),
    b"a" * 26 + b"A" * 26 + b"0" * 10,
)
_GAP = b"\0\0\0"  # Between regions, so that no n-gram spans two.
_SHORT = 250
_HASH = np.dtype("<u4")
# As arrays, because numpy takes longer to convert a number than to work on a message.
_MULTIPLIER = np.array(2654435761, _HASH)  # Knuth's: the product's high bits mix all four bytes.
_SHIFTS = [np.array(32 - bits, _HASH) for bits in range(33)]


@cache
def salt(name: str) -> int:
    return crc32(name.encode())


def words(region: str, text: str) -> list[bytes]:
    """Lower-case words; in scripts that have no spaces, pairs of characters."""
    if region in TOKEN_REGIONS:
        return text.encode().split()
    if not text.isascii():
        text = _spell_out(text)
    return text.encode().translate(_LOWER_WORDS).split()


def _spell_out(text: str) -> str:
    """Do for the characters beyond ASCII what a table of bytes does for the others."""
    rare = beyond_ascii(text)
    if rare != rare.lower():
        text = text.lower()
    for mark in set(_WIDE_PUNCTUATION().findall(rare)):
        text = text.replace(mark, "'" if mark == "’" else " ")
    return _UNSPACED_SCRIPT().sub(_pairs, text) if _UNSPACED_SCRIPT().search(rare) else text


def _pairs(run: re.Match[str]) -> str:
    return f" {' '.join(map(str.__add__, run[0], run[0][1:]))} "


def _word_hashes(name: str, text: str) -> bytes:
    distinct = dict.fromkeys(words(name, text))
    return array("I", [*map(crc32, distinct, repeat(salt(name)))]).tobytes()


_short_word_hashes = lru_cache(maxsize=4096)(_word_hashes)  # Most header fields recur.


def hash_words(regions: Regions, names: Iterable[str]) -> Hashes:
    """One hash for each distinct word of each named region, in order."""
    packed = [
        (_short_word_hashes if len(text) < _SHORT else _word_hashes)(name, text)
        for name in names
        if (text := regions.get(name))
    ]
    return np.frombuffer(b"".join(packed), np.uint32)


class Grams:
    """Hashes the n-grams of some regions, and of the shapes (a, A, 0) of the `shaped` ones.

    `windows` holds the characters to read of a region, if not all.
    """

    def __init__(
        self,
        names: Sequence[str],
        shaped: Sequence[str] = (),
        size: int = 4,
        windows: Mapping[str, int] | None = None,
    ) -> None:
        self._size = size
        self._regions = [(name, (windows or {}).get(name)) for name in (*names, *shaped)]
        self._shapes = range(len(names), len(self._regions))
        salted = (*names, *(f"{name} shape" for name in shaped))
        self._salts = np.array([salt(name) for name in salted], np.uint32)

    def hashes(self, regions: Regions) -> Hashes:
        """Only the high bits are well mixed. Repeats are kept."""
        get = regions.get
        pieces = [
            text[:window].encode() + _GAP if (text := get(name)) else b""
            for name, window in self._regions
        ]
        for place in self._shapes:
            pieces[place] = pieces[place].translate(_SHAPES)
        data = _GAP + b"".join(pieces)
        grams: Hashes = np.ndarray(len(data) - len(_GAP), _HASH, data, 0, (1,))
        if self._size < 4:
            grams = to_slots(grams, 8 * self._size) | np.uint32(self._size << 24)
        hashes: Hashes = grams * _MULTIPLIER
        hashes ^= self._salts.repeat([*map(len, pieces)])
        return hashes


def to_slots(hashes: Hashes, bits: int) -> Hashes:
    """The slots that the hashes take in a table of 2**bits."""
    return hashes >> _SHIFTS[bits]


def distinct_slots(hashes: Hashes, bits: int) -> Hashes:
    """Each slot once: features are binary."""
    slots = to_slots(hashes, bits)
    slots.sort()
    fresh = np.empty(len(slots), bool)
    fresh[:1] = True
    np.not_equal(slots[1:], slots[:-1], fresh[1:])
    return slots.compress(fresh)
