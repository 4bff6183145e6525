"""The online logistic learners: a member over hashed features, and a combiner over members."""

from collections.abc import Iterable, Sequence
from math import sqrt
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from genremilter.model.arrays import Arrays
from genremilter.model.lessons import Slots

# Added to the count of features, so that a few of them cannot speak as loudly as a whole message.
_LENGTH_PRIOR = 30
_ONES = np.ones(4096, np.float32)


def add_up(rows: NDArray[np.float32]) -> Any:
    """On so few, a product with ones is several times faster than `sum`."""
    count = len(rows)
    return (_ONES[:count] if count <= len(_ONES) else np.ones(count, np.float32)).dot(rows)


class Pace(NamedTuple):
    rate: float
    inertia: float | None = None
    """AdaGrad's initial sum of squared gradients, or None for plain gradient descent."""
    floor: float | None = None
    """The least that a weight may be."""


class Member:
    """Binary features, scaled to unit length. A step's `error` is the target less its own guess."""

    def __init__(self, arrays: Arrays, name: str, bits: int, pace: Pace) -> None:
        self._pace = pace
        self._weights = arrays.claim(f"{name} weights", (2**bits,), np.float32)
        self._squares = arrays.claim(f"{name} squares", (2**bits,), np.float32)

    def score(self, slots: Slots) -> float:
        if not len(slots):
            return 0.0
        return float(add_up(self._weights.take(slots))) / sqrt(len(slots) + _LENGTH_PRIOR)

    def share(self, part: Slots, whole: Slots) -> float:
        """What some of the slots add to the score of all."""
        return float(self._weights.take(part).sum()) / sqrt(len(whole) + _LENGTH_PRIOR)

    def step(self, slots: Slots, error: float) -> None:
        if not len(slots):
            return
        gradient = error / sqrt(len(slots) + _LENGTH_PRIOR)
        rate, inertia, floor = self._pace
        at = slots.astype(np.intp)
        weights = self._weights.take(at)
        if inertia is None:
            weights += rate * gradient
        else:
            squares = self._squares.take(at)
            squares += gradient * gradient
            self._squares[at] = squares
            squares += inertia
            weights += (rate * gradient) / np.sqrt(squares, out=squares)
        self._weights[at] = weights if floor is None else weights.clip(floor)

    def clear(self) -> None:
        self._weights[:] = self._squares[:] = 0


class Combiner:
    """A logistic model of a few scores. It stores how far each weight is from where it began."""

    def __init__(self, arrays: Arrays, initial: Sequence[float], rate: float) -> None:
        self._initial = np.array(initial)
        self._rate = rate
        self._shifts, self._squares = arrays.claim("combiner", (2, len(initial)), np.float64)

    def score(self, scores: Iterable[float]) -> float:
        return float(sum(map(mul, (self._initial + self._shifts).tolist(), scores)))

    def step(self, scores: Sequence[float], error: float) -> None:
        gradient = np.multiply(scores, error)
        self._squares += gradient * gradient
        self._shifts += self._rate * gradient / np.sqrt(1 + self._squares)
