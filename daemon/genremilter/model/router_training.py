"""Train a router, or adapt one to a site, and measure it. Training is deterministic."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from genremilter.model.router import (
    CLASSIFIERS,
    GENRES,
    LENGTH_PRIOR,
    MOST_FEATURES,
    SLOT_SHIFT,
    Features,
    Floats,
    Hashes,
    Router,
)

Example = tuple[Features, int]
"""A message's features, and its genre as an index into GENRES."""

Doubles = NDArray[np.float64]
Counts = NDArray[np.int64]

_FEWEST_SIGHTINGS = 2
_PENALTY = 0.05
_ADAPTING_PENALTY = 0.3
_STEPS = 50
_STEPS_REMEMBERED = 8
_HALVINGS = 20

# A classifier that was fitted to one genre against six says no to most unfamiliar mail. This much
# is added to its log-odds, so that `none` is left for mail that resembles nothing.
_LENIENCE = 2.0


def train_router(examples: Sequence[Example], start: Router | None = None) -> Router:
    """Fit the classifiers. With `start`, weights are held near its own instead of near zero, so
    what the examples do not contradict is kept.

    Raises ValueError if there are neither examples nor a start.
    """
    if not examples:
        if start is None:
            raise ValueError("a router needs labelled messages to train on")
        return start
    blocks = [block >> SLOT_SHIFT for features, _ in examples for block in features]
    slots, rarity, held = _vocabulary(blocks, len(examples), start)
    matrix = _Matrix(blocks, [len(features) for features, _ in examples], slots, rarity)
    targets = np.arange(CLASSIFIERS)[:, None] == [genre for _, genre in examples]

    biases = np.zeros(CLASSIFIERS) if start is None else start.biases - _LENIENCE
    weights = held.astype(np.float64)
    for genre, target in enumerate(targets):
        offsets = matrix.times(weights[matrix.used, genre]) + biases[genre]
        change = _fit(matrix, offsets, target, adapting=start is not None)
        weights[matrix.used, genre] += change[:-1]
        biases[genre] += change[-1] + _LENIENCE
    return Router(slots, rarity, weights.astype(np.float32), biases.astype(np.float32))


def _vocabulary(
    blocks: Sequence[Hashes], messages: int, start: Router | None
) -> tuple[Hashes, Floats, Floats]:
    """The slots, rarities and weights of `start`, then those of the examples' new features."""
    slots, sightings = np.unique(np.concatenate(blocks), return_counts=True)
    known = slots[:0] if start is None else start.slots
    new = np.flatnonzero((sightings >= _FEWEST_SIGHTINGS) & ~np.isin(slots, known))
    new = new[np.argsort(-sightings[new], kind="stable")][: MOST_FEATURES - len(known)]
    rarity = np.log1p(messages / sightings[new]).astype(np.float32)
    weights = np.zeros((len(new), CLASSIFIERS), np.float32)
    if start is None:
        return slots[new], rarity, weights
    return (
        np.concatenate([known, slots[new]]),
        np.concatenate([start.rarity, rarity]),
        np.concatenate([start.weights, weights]),
    )


class _Matrix:
    """The examples' feature values, sparse: a row for each example, a column for each of `used`."""

    def __init__(
        self, blocks: Sequence[Hashes], block_counts: Sequence[int], slots: Hashes, rarity: Floats
    ) -> None:
        places = np.full(2**32 >> int(SLOT_SHIFT), -1, np.int32)
        places[slots] = np.arange(len(slots))
        found = places[np.concatenate(blocks)]
        block = np.repeat(np.arange(len(blocks)), list(map(len, blocks)))[found >= 0]
        self.used, self._columns = np.unique(found[found >= 0], return_inverse=True)
        values = rarity[self.used][self._columns]
        self._values = values / np.sqrt(np.bincount(block, values**2) + LENGTH_PRIOR)[block]
        self._height = len(block_counts)
        self._rows = np.repeat(np.arange(self._height), block_counts)[block]

    def times(self, weights: Doubles) -> Doubles:
        products = self._values * weights.take(self._columns)
        return np.bincount(self._rows, products, self._height).astype(np.float64)

    def transposed_times(self, errors: Doubles) -> Doubles:
        products = self._values * errors.take(self._rows)
        return np.bincount(self._columns, products, len(self.used)).astype(np.float64)


def _fit(matrix: _Matrix, offsets: Doubles, target: NDArray[np.bool], adapting: bool) -> Doubles:
    """The change of weights, then of the bias, that minimises one classifier's penalised loss."""
    penalty = _ADAPTING_PENALTY if adapting else _PENALTY

    def loss(change: Doubles) -> tuple[float, Doubles]:
        margins = offsets + matrix.times(change[:-1]) + change[-1]
        errors = (1 + np.tanh(margins / 2)) / 2 - target
        # A site's few labels say little of how common a genre is, so they leave the bias alone.
        gradient = np.append(matrix.transposed_times(errors), 0 if adapting else errors.sum())
        value = np.logaddexp(0, np.where(target, -margins, margins)).sum()
        return value + penalty / 2 * (change @ change), gradient + penalty * change

    return _minimise(loss, np.zeros(len(matrix.used) + 1))


def _minimise(loss: Callable[[Doubles], tuple[float, Doubles]], point: Doubles) -> Doubles:
    """L-BFGS with backtracking (Nocedal and Wright, algorithms 7.4 and 3.1)."""
    value, gradient = loss(point)
    history: deque[tuple[Doubles, Doubles]] = deque(maxlen=_STEPS_REMEMBERED)
    for _ in range(_STEPS):
        step = -_newton_direction(gradient, history)
        for _ in range(_HALVINGS):
            new_value, new_gradient = loss(point + step)
            if new_value < value + 1e-4 * (gradient @ step):
                break
            step /= 2
        else:
            break
        history.append((step, new_gradient - gradient))
        point, gain, value, gradient = point + step, value - new_value, new_value, new_gradient
        if gain < 1e-5 * value:
            break
    return point


def _newton_direction(gradient: Doubles, history: Sequence[tuple[Doubles, Doubles]]) -> Doubles:
    direction = gradient.copy()
    shares = []
    for step, bend in reversed(history):
        shares.append(step @ direction / (step @ bend))
        direction -= shares[-1] * bend
    if history:
        step, bend = history[-1]
        direction *= step @ bend / (bend @ bend)
    for (step, bend), share in zip(history, reversed(shares), strict=True):
        direction += (share - bend @ direction / (step @ bend)) * step
    return direction


def confusion_matrix(router: Router, examples: Iterable[Example]) -> Counts:
    """Counts of messages, with a row for each labelled genre and a column for each routed one."""
    counts = np.zeros((len(GENRES), len(GENRES)), np.int64)
    for features, genre in examples:
        counts[genre, router.route(features)] += 1
    return counts


def f1_scores(confusion: Counts) -> dict[str, float]:
    """The F1 of each genre that some message is labelled with."""
    labelled, routed = confusion.sum(axis=1), confusion.sum(axis=0)
    return {
        genre: float(2 * confusion[index, index] / (labelled[index] + routed[index]))
        for index, genre in enumerate(GENRES)
        if labelled[index]
    }


def macro_f1(confusion: Counts) -> float:
    """The mean F1 of those of the six genres that have labels. Routing to `none` is a miss."""
    scores = [score for genre, score in f1_scores(confusion).items() if genre != "none"]
    return sum(scores) / len(scores) if scores else 0.0
