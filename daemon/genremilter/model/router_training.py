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
    SLOT_COUNT,
    Features,
    Floats,
    Router,
    Slots,
    slots_of,
)

Example = tuple[Features, int]
"""A message's features, and its genre as an index into GENRES."""

Doubles = NDArray[np.float64]
Counts = NDArray[np.int64]

# For facts, n-grams and words. The facts are few, and every word has several n-grams.
_EMPHASIS = (12.0, 1.0, 2.5)
_FEWEST_SIGHTINGS = 1.5
_MOST_NEW_FEATURES = 45_000  # Leaves a site room for its own, below MOST_FEATURES.
_PENALTY = 0.007
_FIRMNESS = 0.2
_STEPS = 40
_STEPS_REMEMBERED = 8
_HALVINGS = 20

# A classifier that was fitted to one genre against six says no to most unfamiliar mail. This much
# is added to its log-odds, so that `none` is left for mail that resembles no genre.
_LENIENCE = 3.0

_NOTHING = np.zeros(0, np.float32)
_BLANK = Router(
    np.zeros(0, np.uint32),
    _NOTHING,
    _NOTHING,
    _NOTHING.reshape(0, CLASSIFIERS),
    np.full(CLASSIFIERS, _LENIENCE, np.float32),
)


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
    messages = [features for features, _ in examples]
    base = _BLANK if start is None else start
    new_slots, new_strength = _new_features(messages, counts, base.slots)
    slots, strength = np.append(base.slots, new_slots), np.append(base.strength, new_strength)
    support = np.pad(base.support, (0, len(new_slots)))
    weights = np.pad(base.weights, ((0, len(new_slots)), (0, 0)))
    biases = base.biases.copy()
    matrix = _Matrix(messages, slots, strength)
    genres = np.array([genre for _, genre in examples])

    # A weight is held the more firmly the more mail it rests on, as in a Laplace approximation.
    # A site's few labels say little of how common a genre is, so they leave the biases alone.
    stiffness = _PENALTY + _FIRMNESS * support[matrix.used].astype(np.float64)
    slack = np.append(stiffness**-0.5, _PENALTY**-0.5 if start is None else 0.0)
    for genre in range(CLASSIFIERS):
        offsets = matrix.times(weights[matrix.used, genre]) + biases[genre] - _LENIENCE
        change = _fit(matrix, offsets, genres == genre, counts, slack)
        weights[matrix.used, genre] += change[:-1]
        biases[genre] += change[-1]
    support[matrix.used] += matrix.support(counts)
    return Router(slots, strength, support, weights, biases)


def _new_features(
    messages: Sequence[Features], counts: Doubles, known: Slots
) -> tuple[Slots, Floats]:
    """The commonest slots that are not yet known, and their strengths: the rarer the stronger."""
    sightings, emphasis = np.zeros((2, SLOT_COUNT))
    for features, count in zip(messages, counts, strict=True):
        for keys, stress in zip(features, _EMPHASIS, strict=True):
            found = slots_of(keys)
            sightings[found] += count  # Once, however often a slot recurs.
            emphasis[found] += count * stress
    sightings[known] = 0
    room = min(_MOST_NEW_FEATURES, MOST_FEATURES - len(known))
    slots = np.flatnonzero(sightings >= _FEWEST_SIGHTINGS).astype(np.uint32)
    slots = slots[np.argsort(-sightings[slots], kind="stable")][:room]
    rarity = np.sqrt(np.log1p(counts.sum() / sightings[slots]))
    return slots, (rarity * emphasis[slots] / sightings[slots]).astype(np.float32)


class _Matrix:
    """The examples' feature values, sparse: a row for each example, a column for each of `used`."""

    def __init__(self, messages: Sequence[Features], slots: Slots, strength: Floats) -> None:
        places = np.full(SLOT_COUNT, -1, np.int32)
        places[slots] = np.arange(len(slots))
        taken = [slots_of(b"".join(features)) for features in messages]
        found = places[np.concatenate(taken)]
        self._height = len(messages)
        self._rows = np.repeat(np.arange(self._height), list(map(len, taken)))[found >= 0]
        self.used, self._columns = np.unique(found[found >= 0], return_inverse=True)
        values = strength[self.used][self._columns]
        lengths = np.sqrt(np.bincount(self._rows, values**2) + LENGTH_PRIOR)
        self._values = values / lengths[self._rows]

    def times(self, weights: Doubles | Floats) -> Doubles:
        products = self._values * weights.take(self._columns)
        return np.bincount(self._rows, products, self._height).astype(np.float64)

    def transposed_times(self, errors: Doubles) -> Doubles:
        products = self._values * errors.take(self._rows)
        return np.bincount(self._columns, products, len(self.used)).astype(np.float64)

    def support(self, counts: Doubles) -> Doubles:
        squares = self._values**2 * counts.take(self._rows)
        return np.bincount(self._columns, squares, len(self.used)).astype(np.float64)


def _fit(
    matrix: _Matrix, offsets: Doubles, target: NDArray[np.bool], counts: Doubles, slack: Doubles
) -> Doubles:
    """One classifier's change of weights, then of bias, under normal priors of spread `slack`."""

    def loss(point: Doubles) -> tuple[float, Doubles]:
        change = point * slack
        margins = offsets + matrix.times(change[:-1]) + change[-1]
        errors = counts * ((1 + np.tanh(margins / 2)) / 2 - target)
        gradient = np.append(matrix.transposed_times(errors), errors.sum())
        value = counts @ np.logaddexp(0, np.where(target, -margins, margins))
        return value + point @ point / 2, gradient * slack + point

    return _minimise(loss, np.zeros(len(slack))) * slack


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
