"""The errors at every threshold, and the measures that need no threshold. Ties count half."""

from math import nan

import numpy as np

from genremilter.replay.estimates import Flags, Floats, Numbers


class Curve:
    """Place i of `lost` and `missed` counts the errors if the i highest scores are flagged."""

    def __init__(self, ham: Numbers, spam: Numbers) -> None:
        self.ham, self.spam = int(ham.sum()), int(spam.sum())
        self.lost = np.concatenate(([0], ham.cumsum()))
        self.missed = self.spam - np.concatenate(([0], spam.cumsum()))
        self._spam_at = spam

    def one_minus_auc_percent(self) -> float:
        if not (self.ham and self.spam):
            return nan
        return 50 * int(self._spam_at @ (self.lost[:-1] + self.lost[1:])) / self.ham / self.spam

    def spam_missed_percent(self, one_ham_in: int) -> float:
        """At the lowest threshold that loses no more than one ham in so many."""
        if not (self.ham and self.spam):
            return nan
        place = self.lost.searchsorted(self.ham // one_ham_in, "right") - 1
        return 100 * int(self.missed[place]) / self.spam


class Ranking:
    """Sorts once, so that the curve of any draw of the messages takes linear time."""

    def __init__(self, gold: Flags, scores: Floats) -> None:
        negated, places = np.unique(-scores, return_inverse=True)
        self.scores: Floats = -negated
        """The distinct ones, from the highest."""
        self._cells = places + len(negated) * gold

    def curve(self, draw: Numbers | slice = slice(None)) -> Curve:
        counts = np.bincount(self._cells[draw], minlength=2 * len(self.scores))
        return Curve(counts[: len(self.scores)], counts[len(self.scores) :])
