"""The noise of each genre and class as a measurement, with a 95% interval.

Moves show only attention times noise. So the posterior is worked out on a grid over both folders'
attention and the cell's noise, and the interval is wide wherever the two cannot be told apart.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from genremilter.model.noise import HAM, INBOX, JUNK, LABEL, SPAM, NoiseTables, right_folder
from genremilter.model.router import GENRES

FEWEST_OBSERVATIONS = 100

# Evenly spaced in their square roots: finer near zero, and in effect Jeffreys' prior.
_NOISES = 0.5 * ((np.arange(100) + 0.5) / 100) ** 2
_ATTENTIONS = ((np.arange(32) + 0.5) / 32) ** 2
_ATTENTION = {INBOX: _ATTENTIONS[:, None, None], JUNK: _ATTENTIONS[None, :, None]}
# A prior that fades towards 50%, so that a cell with few observations is not centred on 15%.
_LOG_PRIOR = 3 * np.log1p(-2 * _NOISES)


class NoiseEstimate(NamedTuple):
    genre: str
    label: str
    observations: int
    rate: float
    low: float
    high: float


def estimate_noise(tables: NoiseTables) -> list[NoiseEstimate]:
    """An estimate for each cell that holds enough observations."""
    counts = tables.counts.copy()
    totals = counts.sum(axis=(2, 3))
    if totals.max() < FEWEST_OBSERVATIONS:
        return []
    posteriors = {}
    attention_fit = np.zeros((len(_ATTENTIONS), len(_ATTENTIONS), 1))
    for genre, true in np.ndindex(totals.shape):
        fit = _log_likelihood(counts[genre, true], true) + _LOG_PRIOR
        best = fit.max(axis=2, keepdims=True)
        weights = np.exp(fit - best)
        mass = weights.sum(axis=2, keepdims=True)
        attention_fit += best + np.log(mass)
        if totals[genre, true] >= FEWEST_OBSERVATIONS:
            posteriors[genre, true] = weights / mass
    attention = np.exp(attention_fit - attention_fit.max())
    estimates = []
    for (genre, true), given_attention in posteriors.items():
        below = np.cumsum((given_attention * attention).sum(axis=(0, 1))) / attention.sum()
        low, rate, high = np.searchsorted(below, (0.025, 0.5, 0.975)).clip(max=len(_NOISES) - 1)
        edges = 0.5 * (np.array([low, high + 1]) / len(_NOISES)) ** 2
        label = "spam" if true == SPAM else "ham"
        observations = round(totals[genre, true])
        estimates.append(
            NoiseEstimate(GENRES[genre], label, observations, float(_NOISES[rate]), *edges.tolist())
        )
    return estimates


def _log_likelihood(cell: NDArray[np.float64], true: int) -> NDArray[np.float64]:
    """By Inbox attention, Junk attention and noise."""
    fit: NDArray[np.float64] = cell[LABEL, 1 - true] * np.log(_NOISES)
    fit += cell[LABEL, true] * np.log1p(-_NOISES)
    for folder, filed_as in ((INBOX, HAM), (JUNK, SPAM)):
        moving = _ATTENTION[folder] * (_NOISES if folder == right_folder(true) else 1 - _NOISES)
        fit = fit + cell[folder, 1 - filed_as] * np.log(moving)
        fit = fit + cell[folder, filed_as] * np.log1p(-moving)
    return fit
