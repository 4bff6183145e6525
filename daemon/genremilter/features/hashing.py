"""Hash the words or the byte n-grams of regions. A region's name salts its hashes."""

import re
import string
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import repeat
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from genremilter.features.regions import TOKEN_REGIONS, Regions

Hashes = NDArray[np.uint32]

_IN_WORDS = (string.ascii_letters + string.digits + "$!%'").encode()
_LOWER_WORDS = bytes(byte if byte in _IN_WORDS or byte > 127 else 32 for byte in range(256)).lower()
_WIDE_PUNCTUATION = re.compile(
    "[\xa1\xab\xbb\xbf\u060c\u2010-\u205e\u3000-\u303f\uff01-\uff0f\uff1a-\uff1f]"
)
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2,}")
_SHAPES = bytes.maketrans(
    (string.ascii_lowercase + string.ascii_uppercase + string.digits).encode(),
    b"a" * 26 + b"A" * 26 + b"0" * 10,
)
_GAP = b"\0\0\0"  # Between regions, so that no n-gram spans two.
_MULTIPLIER = np.uint32(2654435761)  # Knuth's: the high bits of the product mix all four bytes.


@cache
def salt(name: str) -> int:
    return crc32(name.encode())


def words(region: str, text: str) -> list[bytes]:
    """Lower-case words; in scripts that have no spaces, pairs of characters."""
    if region in TOKEN_REGIONS:
        return text.encode().split()
    if not text.isascii():
        text = _UNSPACED_SCRIPT.sub(
            _pairs, _WIDE_PUNCTUATION.sub(" ", text.lower().replace("’", "'"))
        )
    return text.encode().translate(_LOWER_WORDS).split()


def _pairs(run: re.Match[str]) -> str:
    return f" {' '.join(map(str.__add__, run[0], run[0][1:]))} "


def hash_words(regions: Regions, names: Iterable[str]) -> Hashes:
    """One hash for each distinct word of each named region, in order."""
    hashes: list[int] = []
    for name in names:
        if text := regions.get(name):
            hashes += map(crc32, dict.fromkeys(words(name, text)), repeat(salt(name)))
    return np.array(hashes, np.uint32)


def hash_grams(
    regions: Regions, names: Sequence[str], shaped: Sequence[str] = (), size: int = 4
) -> Hashes:
    """A hash for each n-gram of the named regions and of the shapes (a, A, 0) of the `shaped`.

    Only the high bits are well mixed. Repeats are kept.
    """
    pieces = [(name, text.encode()) for name in names if (text := regions.get(name))]
    pieces += [
        (f"{name} shape", text.encode().translate(_SHAPES))
        for name in shaped
        if (text := regions.get(name))
    ]
    data = _GAP.join([b"", *[piece for _, piece in pieces], b""])
    grams: Hashes = np.ndarray(len(data) - len(_GAP), "<u4", data, strides=(1,))
    if size < 4:
        grams = grams >> np.uint32(8 * (4 - size)) | np.uint32(size << 24)
    salts = np.array([salt(name) for name, _ in pieces], np.uint32)
    hashes: Hashes = grams * _MULTIPLIER
    hashes ^= salts.repeat([len(piece) + len(_GAP) for _, piece in pieces])
    return hashes


def distinct_slots(hashes: Hashes, bits: int) -> Hashes:
    """The slots that the hashes take in a table of 2**bits, each once: features are binary."""
    slots = hashes >> np.uint32(32 - bits)
    slots.sort()
    fresh = np.empty(len(slots), bool)
    fresh[:1] = True
    np.not_equal(slots[1:], slots[:-1], out=fresh[1:])
    return slots[fresh]
