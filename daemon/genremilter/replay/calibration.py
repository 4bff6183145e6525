"""Whether scores, read as log-odds of spam, say how often mail really is spam."""

from typing import NamedTuple

import numpy as np

from genremilter.replay.estimates import Estimate, Floats, percent_estimate
from genremilter.replay.results import Results
from genremilter.replay.tables import Row

# In log-odds, because the decision is made at 99%, where bins of equal probability see nothing.
_EDGES = (-6.9, -4.6, -3, -1.5, 0, 1.5, 3, 4.6, 6.9)


class Bin(NamedTuple):
    messages: int
    predicted_percent: float
    spam_percent: Estimate


def probabilities(scores: Floats) -> Floats:
    chances: Floats = np.exp(-np.logaddexp(0, -scores))
    return chances


def calibration_bins(results: Results) -> list[Bin]:
    places, predicted = np.digitize(results.scores, _EDGES), probabilities(results.scores)
    bins = []
    for inside in (places == place for place in range(len(_EDGES) + 1)):
        count = int(inside.sum())
        if found := percent_estimate(int(results.gold[inside].sum()), count):
            bins.append(Bin(count, 100 * float(predicted[inside].mean()), found))
    return bins


def calibration_row(results: Results) -> Row:
    bins = calibration_bins(results)
    gaps = sum(count * abs(predicted - found.value) for count, predicted, found in bins)
    against = np.where(results.gold, -results.scores, results.scores)
    return {
        "brier": float(np.mean(probabilities(against) ** 2)),
        "log_loss": float(np.logaddexp(0, against).mean()),
        "calibration_error_percent": gaps / len(results),
        "calibration": [each._asdict() for each in bins],
    }
