"""Kochanski's classifier: naive Bayes with capped, correlation-weighted factors (2.4, 2.5, B).

He does not trust its probabilities, and picks the threshold by cost on held-out mail. Here that
mail is the record of scores given before learning. Scores are shifted so that the chosen threshold
lies at ln(cost ratio), as for every other method. Labels and moves are taken at their word.
"""

from collections import deque
from math import log, sqrt

import numpy as np

from genremilter.model.lessons import Example, Observation

_SMOOTHING = 0.05  # Added to a feature's count, shared out by the sizes of the classes.
_LARGEST_FACTOR = 5.0  # As a logarithm, against accidents of the corpus.
_HELD_OUT = 5000
_FEWEST_HELD_OUT = 50  # Of each class.
_RETHINK_EVERY = 50
_NEARLY = 0.2  # Of the cost of a lost ham.


class Bayes:
    def __init__(self, bits: int, cost_ratio: float) -> None:
        self._cost_ratio = cost_ratio
        self._counts = np.zeros((2, 2**bits), np.float32)
        self._messages = [0, 0]
        self._held_out: deque[tuple[float, bool]] = deque(maxlen=_HELD_OUT)
        self._threshold: float | None = None

    def _evidence(self, example: Example) -> float:
        if not all(self._messages):
            return 0.0
        sizes = np.array(self._messages, np.float32)[:, None]
        total = 0.0
        for slots in example.slots.values():
            rates = self._counts.take(slots, axis=1) / sizes + 2 * _SMOOTHING / sizes.sum()
            factors = np.log(rates[1] / rates[0]).clip(-_LARGEST_FACTOR, _LARGEST_FACTOR)
            # His M: the features of a group repeat each other more, the more of them there are.
            total += float(factors.sum()) / sqrt(len(slots) + 1) / len(example.slots)
        return total

    def score(self, example: Example) -> float:
        shift = 0.0 if self._threshold is None else log(self._cost_ratio) - self._threshold
        return self._evidence(example) + shift

    def learn(self, example: Example, observation: Observation) -> None:
        if observation.silent:
            return
        if min(self._messages) >= _FEWEST_HELD_OUT:
            self._held_out.append((self._evidence(example), observation.spam))
        for slots in example.slots.values():
            self._counts[int(observation.spam), slots] += 1
        self._messages[observation.spam] += 1
        if sum(self._messages) % _RETHINK_EVERY == 0:
            self._choose_threshold()

    def _choose_threshold(self) -> None:
        ranked = sorted(self._held_out, reverse=True)
        spam = np.array([is_spam for _, is_spam in ranked], bool)
        if min(spam.sum(), (~spam).sum()) >= _FEWEST_HELD_OUT:
            costs = np.cumsum([0, *np.where(spam, -1, self._cost_ratio)])
            # Like him, average the thresholds that cost nearly the least, for a steadier choice.
            nearness = np.exp((costs.min() - costs[:-1]) / (_NEARLY * self._cost_ratio))
            self._threshold = float(np.average([score for score, _ in ranked], weights=nearness))

    def unready(self) -> str:
        return "too little held-out mail to choose a threshold" if self._threshold is None else ""
