"""A few kept examples of each class, to learn again while the evidence is all of the other.

Without them, a long run of spam would make every feature that mail has in common a sign of spam.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from zlib import crc32

import numpy as np

from genremilter.model.arrays import Arrays
from genremilter.model.lessons import Example

_KEPT_PER_CLASS = 128
_ROW = 4096  # The genre, each member's count of slots, and the slots. Larger examples are not kept.
_ONE_SIDED_RUN = 12
_KEEP_ONE_IN = 4  # Once full, so that what is kept spans many days' mail.


class Rehearsal:
    def __init__(self, arrays: Arrays, members: Sequence[str]) -> None:
        self._members = members
        self._rows = arrays.claim("rehearsal rows", (2, _KEPT_PER_CLASS, _ROW), np.uint32)
        self._marks = arrays.claim("rehearsal marks", (2, _KEPT_PER_CLASS), np.uint32)  # 0 if free.
        # For each class: how many were offered, and how many of the other came since the last.
        self._offered, self._waited = arrays.claim("rehearsal counts", (2, 2), np.int64)

    def add(self, example: Example, spam: bool) -> Example | None:
        """Note a lesson. Returns an example of the other class, if that one is overdue."""
        own, other = int(spam), int(not spam)
        self._keep(example, own)
        self._waited[own] = 0
        self._waited[other] += 1
        if self._waited[other] < _ONE_SIDED_RUN or not len(kept := self._marks[other].nonzero()[0]):
            return None
        row = self._rows[other, kept[self._offered[own] % len(kept)]]
        start = 1 + len(self._members)
        spans = pairwise(accumulate(row[1:start].tolist(), initial=start))
        slots = {
            name: row[low:high] for name, (low, high) in zip(self._members, spans, strict=True)
        }
        return Example(int(row[0]), slots)

    def drop(self, example: Example) -> None:
        """Its label was wrong."""
        self._marks[self._marks == self._mark(example)] = 0

    def _keep(self, example: Example, label: int) -> None:
        place = offered = int(self._offered[label])
        self._offered[label] += 1
        if offered >= _KEPT_PER_CLASS and offered % _KEEP_ONE_IN:
            return
        mark = self._mark(example)
        if offered >= _KEPT_PER_CLASS:
            place = mark % _KEPT_PER_CLASS
        slots = [example.slots[name] for name in self._members]
        row = np.concatenate([np.array([example.genre, *map(len, slots)], np.uint32), *slots])
        if len(row) <= _ROW:
            self._rows[label, place, : len(row)] = row
            self._rows[label, place, len(row) :] = 0
            self._marks[label, place] = mark

    def _mark(self, example: Example) -> int:
        return crc32(example.slots[self._members[0]].tobytes()) or 1
