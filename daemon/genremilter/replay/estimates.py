"""95% intervals and paired tests. All are deterministic."""

from collections.abc import Callable, Sequence
from math import exp, isnan, lgamma, log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool]
Numbers = NDArray[np.intp]

RESAMPLES = 1000
_Z = 1.959964


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def resample(strata: Flags, statistic: Callable[[Numbers], Sequence[float]]) -> Floats:
    """The statistic of each bootstrap draw, in which both strata keep their sizes.

    The same strata always get the same draws, so two runs' resamples are paired.
    """
    chance = np.random.default_rng(0)
    groups = [np.flatnonzero(strata), np.flatnonzero(~strata)]
    draws = (
        np.concatenate([chance.choice(group, len(group)) for group in groups])
        for _ in range(RESAMPLES)
    )
    return np.array([statistic(draw) for draw in draws])


def percentile_estimate(value: float, resamples: Floats) -> Estimate | None:
    if isnan(value):
        return None
    low, high = np.percentile(resamples, (2.5, 97.5)).tolist()
    return Estimate(float(value), low, high)


def percent_estimate(count: float, total: float) -> Estimate | None:
    """With Wilson's interval, which unlike a bootstrap has a width even when the count is 0."""
    if not total:
        return None
    centre = count + _Z**2 / 2
    reach = _Z * sqrt(max(0, count * (total - count)) / total + _Z**2 / 4)
    low, high = (100 * edge / (total + _Z**2) for edge in (centre - reach, centre + reach))
    return Estimate(100 * count / total, low if count else 0.0, min(high, 100.0))


def bootstrap_p(differences: Floats) -> float:
    """Two-sided. It is never below 2 / (RESAMPLES + 1)."""
    rarer = min(int((differences <= 0).sum()), int((differences >= 0).sum()))
    return min(1.0, 2 * (rarer + 1) / (len(differences) + 1))


def sign_test_p(wins: int, losses: int) -> float:
    """Two-sided and exact: McNemar's test, on the messages that just one filter got wrong."""
    total = wins + losses
    tail = sum(
        exp(lgamma(total + 1) - lgamma(count + 1) - lgamma(total - count + 1) - total * log(2))
        for count in range(min(wins, losses) + 1)
    )
    return min(1.0, 2 * tail)
