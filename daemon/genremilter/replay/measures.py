"""How good a run's verdicts were, and whether another run's were better."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import isnan, log, nan
from typing import NamedTuple, TypeVar

import numpy as np

from genremilter.model.decision import probability
from genremilter.replay.estimates import (
    Estimate,
    Floats,
    Numbers,
    bootstrap_p,
    percent_estimate,
    percentile_estimate,
    resample,
    sign_test_p,
)
from genremilter.replay.lines import label_word
from genremilter.replay.results import Results, result_row
from genremilter.replay.roc import Curve, Ranking
from genremilter.replay.tables import Row
from genremilter.scoring import Verdict

AUC, LAM, COST = "one_minus_auc_percent", "lam_percent", "cost_per_1000"
STRICT_MISSES = "spam_missed_percent_at_ham_lost_0_1"
RESAMPLED = (AUC, LAM, COST, STRICT_MISSES)

Count = TypeVar("Count", int, Numbers)


class Measures(NamedTuple):
    messages: int
    ham: int
    spam: int
    ham_lost: int
    spam_missed: int
    cost_per_1000: float
    """In missed spams."""
    one_minus_auc_percent: float | None
    """None unless there is both ham and spam."""


def measure(gold: Sequence[bool], verdicts: Sequence[Verdict], cost_ratio: float) -> Measures:
    """The main measures without intervals, which is quick."""
    rows = [result_row("", *pair) for pair in zip(gold, verdicts, strict=True)]
    return Measured(Results.of(rows), cost_ratio).measures()


def cost_per_1000(lost: Count, missed: Count, messages: int, cost_ratio: float) -> Floats:
    return np.asarray(1000 * (cost_ratio * lost + missed) / max(1, messages))


def lam_percent(lost: int, ham: int, missed: int, spam: int) -> float:
    """The logistic average misclassification. Since logit 0 is infinite, none counts as half."""
    if not (ham and spam):
        return nan
    logits = (
        log(max(wrong, 0.5) / max(n - wrong, 0.5)) for wrong, n in ((lost, ham), (missed, spam))
    )
    return 100 * probability(sum(logits) / 2)


class Measured:
    def __init__(self, results: Results, cost_ratio: float) -> None:
        self.results = results
        self._cost_ratio = cost_ratio
        self._ranking = Ranking(results.gold, results.scores)
        self._outcomes = 2 * results.gold + results.flagged  # Kept, lost, missed or caught.
        self._counts = np.bincount(self._outcomes, minlength=4)
        values = self._statistics(self._ranking.curve(), self._counts)
        self._values = dict(zip(RESAMPLED, values, strict=True))

    def measures(self) -> Measures:
        kept, lost, missed, caught = self._counts.tolist()
        auc_loss = None if isnan(self._values[AUC]) else self._values[AUC]
        counts = len(self.results), kept + lost, missed + caught, lost, missed
        return Measures(*counts, self._values[COST], auc_loss)

    def estimate(self, name: str) -> Estimate | None:
        return percentile_estimate(self._values[name], self._resamples[name])

    def row(self) -> Row:
        counts = self.measures()
        return {
            **counts._asdict(),
            **{name: self.estimate(name) for name in RESAMPLED},
            "ham_lost_percent": percent_estimate(counts.ham_lost, counts.ham),
            "spam_missed_percent": percent_estimate(counts.spam_missed, counts.spam),
        }

    def difference(self, other: "Measured", name: str) -> Row:
        """This run's measure less the other's, on the same messages, by a paired bootstrap."""
        differences = self._resamples[name] - other._resamples[name]
        estimate = percentile_estimate(self._values[name] - other._values[name], differences)
        return {"measure": name, "difference": estimate, "p": estimate and bootstrap_p(differences)}

    def sign_tests(self, other: "Measured") -> Iterator[Row]:
        """For each class, the messages that just one of the two runs got wrong."""
        gold = self.results.gold
        wrong, other_wrong = self.results.flagged != gold, other.results.flagged != gold
        for spam in (False, True):
            here = int((wrong & ~other_wrong)[gold == spam].sum())
            there = int((other_wrong & ~wrong)[gold == spam].sum())
            counts = {"only_this_wrong": here, "only_first_wrong": there}
            yield {"class": label_word(spam), **counts, "p": sign_test_p(here, there)}

    @cached_property
    def _resamples(self) -> dict[str, Floats]:
        # A bootstrap never draws an outcome that did not occur, such as a lost ham, and so would
        # claim certainty. Such an outcome is taken to occur half a time on average.
        chance = np.random.default_rng(1)

        def statistics(draw: Numbers) -> tuple[float, ...]:
            counts = np.bincount(self._outcomes[draw], minlength=4)
            for outcome, supposed in enumerate(chance.poisson(0.5, 4)):
                if not self._counts[outcome]:
                    moved = min(supposed, counts[outcome ^ 1])  # From the class's other verdict.
                    counts[outcome] += moved
                    counts[outcome ^ 1] -= moved
            return self._statistics(self._ranking.curve(draw), counts)

        return dict(zip(RESAMPLED, resample(self.results.gold, statistics).T, strict=True))

    def _statistics(self, curve: Curve, counts: Numbers) -> tuple[float, ...]:
        _, lost, missed, _ = counts.tolist()
        return (
            curve.one_minus_auc_percent(),
            lam_percent(lost, curve.ham, missed, curve.spam),
            float(cost_per_1000(lost, missed, len(self.results), self._cost_ratio)),
            curve.spam_missed_percent(one_ham_in=1000),
        )
