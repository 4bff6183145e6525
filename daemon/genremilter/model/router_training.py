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
    SLOT_BITS,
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

_FEWEST_SIGHTINGS = 1.5
_MOST_NEW_FEATURES = 45_000  # Leaves a site room for its own, below MOST_FEATURES.
_PENALTY = 0.03
_ADAPTING_PENALTY = 0.1
_STEPS = 60
_STEPS_REMEMBERED = 8
_HALVINGS = 20

# A classifier that was fitted to one genre against six says no to most unfamiliar mail. This much
# is added to its log-odds, so that `none` is left for mail that resembles no genre.
_LENIENCE = 2.5


def train_router(
    examples: Sequence[Example],
    importance: Sequence[float] | None = None,
    start: Router | None = None,
) -> Router:
    """Fit the classifiers. An example counts as `importance` messages, by default as one.

    With `start`, weights are held near its own instead of near zero, so whatever the examples do
    not contradict is kept. Raises ValueError if there are neither examples nor a start.
    """
    if not examples:
        if start is None:
            raise ValueError("a router needs labelled messages to train on")
        return start
    counts = np.ones(len(examples)) if importance is None else np.array(importance, np.float64)
    messages = [[block >> SLOT_SHIFT for block in features] for features, _ in examples]
    slots, rarity, weights = _vocabulary(messages, counts, start)
    matrix = _Matrix(messages, slots, rarity)
    genres = np.array([genre for _, genre in examples])

    biases = np.zeros(CLASSIFIERS) if start is None else start.biases - _LENIENCE
    for genre in range(CLASSIFIERS):
        offsets = matrix.times(weights[matrix.used, genre]) + biases[genre]
        change = _fit(matrix, offsets, genres == genre, counts, adapting=start is not None)
        weights[matrix.used, genre] += change[:-1]
        biases[genre] += change[-1] + _LENIENCE
    return Router(slots, rarity, weights.astype(np.float32), biases.astype(np.float32))


def _vocabulary(
    messages: Sequence[Features], counts: Doubles, start: Router | None
) -> tuple[Hashes, Floats, Doubles]:
    """The slots, rarities and weights of `start`, then those of the messages' new features."""
    sightings = np.zeros(2**SLOT_BITS)
    for blocks, count in zip(messages, counts, strict=True):
        sightings[np.concatenate(blocks)] += count  # Once, however often a slot recurs.
    room = _MOST_NEW_FEATURES
    if start is not None:
        sightings[start.slots] = 0
        room = min(room, MOST_FEATURES - len(start.slots))
    slots = np.flatnonzero(sightings >= _FEWEST_SIGHTINGS).astype(np.uint32)
    slots = slots[np.argsort(-sightings[slots], kind="stable")][:room]
    rarity = np.log1p(counts.sum() / sightings[slots]).astype(np.float32)
    weights = np.zeros((len(slots), CLASSIFIERS))
    if start is None:
        return slots, rarity, weights
    return (
        np.concatenate([start.slots, slots]),
        np.concatenate([start.rarity, rarity]),
        np.concatenate([start.weights, weights]),
    )


class _Matrix:
    """The examples' feature values, sparse: a row for each example, a column for each of `used`."""

    def __init__(self, messages: Sequence[Features], slots: Hashes, rarity: Floats) -> None:
        blocks = [block for message in messages for block in message]
        places = np.full(2**SLOT_BITS, -1, np.int32)
        places[slots] = np.arange(len(slots))
        found = places[np.concatenate(blocks)]
        block = np.repeat(np.arange(len(blocks)), list(map(len, blocks)))[found >= 0]
        self.used, self._columns = np.unique(found[found >= 0], return_inverse=True)
        values = rarity[self.used][self._columns]
        self._values = values / np.sqrt(np.bincount(block, values**2) + LENGTH_PRIOR)[block]
        self._height = len(messages)
        self._rows = np.repeat(np.arange(self._height), list(map(len, messages)))[block]

    def times(self, weights: Doubles) -> Doubles:
        products = self._values * weights.take(self._columns)
        return np.bincount(self._rows, products, self._height).astype(np.float64)

    def transposed_times(self, errors: Doubles) -> Doubles:
        products = self._values * errors.take(self._rows)
        return np.bincount(self._columns, products, len(self.used)).astype(np.float64)


def _fit(
    matrix: _Matrix, offsets: Doubles, target: NDArray[np.bool], counts: Doubles, adapting: bool
) -> Doubles:
    """The change of weights, then of the bias, that minimises one classifier's penalised loss."""
    penalty = _ADAPTING_PENALTY if adapting else _PENALTY

    def loss(change: Doubles) -> tuple[float, Doubles]:
        margins = offsets + matrix.times(change[:-1]) + change[-1]
        errors = counts * ((1 + np.tanh(margins / 2)) / 2 - target)
        # A site's few labels say little of how common a genre is, so they leave the bias alone.
        gradient = np.append(matrix.transposed_times(errors), 0 if adapting else errors.sum())
        value = counts @ np.logaddexp(0, np.where(target, -margins, margins))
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
