"""How likely each observation is under each true class, counted up online (Dawid and Skene).

A user is wrong at a rate that depends on the genre and the class: the noise. In a folder they
also look at only some share of the mail: the attention, which all genres share. They move a
message when they look at it and disagree with where it is.
"""

import numpy as np

from genremilter.model.arrays import Arrays
from genremilter.model.lessons import Context, Observation
from genremilter.model.router import GENRES

CONTEXTS = (Context.LABEL, Context.INBOX, Context.JUNK)
LABEL, INBOX, JUNK = range(len(CONTEXTS))
HAM, SPAM = 0, 1

_ASSUMED_NOISE = {Context.ADMIN: 0.001, Context.ASIDE: 0.05}

# Each prior is a rate and the number of observations that it is worth. Assuming too little noise
# misses most spam, while assuming too much is mild, so the prior leans high.
_NOISE_PRIOR, _NOISE_PRIOR_WEIGHT = 0.12, 20
_ATTENTION_PRIOR, _ATTENTION_PRIOR_WEIGHT = 0.6, 30
_POOLED_WEIGHT = 80  # A genre starts from the rate of all genres together.
# Beyond these, a model that is wrong about everything could blame the users and never recover.
_MOST_POOLED_NOISE, _MOST_NOISE, _MOST_ATTENTION = 0.3, 0.4, 0.95

Cell = list[list[float]]
"""Counts for one true class, by context and then by the class that was observed."""


class NoiseTables:
    def __init__(self, arrays: Arrays, by_genre: bool = True) -> None:
        self._by_genre = by_genre
        self.counts = arrays.claim("noise by genre", (len(GENRES), 2, len(CONTEXTS), 2), np.float64)
        self._pooled = arrays.claim("noise pooled", (2, len(CONTEXTS), 2), np.float64)

    def likelihoods(self, genre: int, observation: Observation) -> list[float]:
        """P(observation | ham) and P(observation | spam)."""
        if assumed := _ASSUMED_NOISE.get(observation.context):
            return [assumed, 1 - assumed] if observation.spam else [1 - assumed, assumed]
        attention, noises, _ = self._pooled_rates()
        own = self.counts[genre].tolist()
        context = CONTEXTS.index(observation.context)
        said = observation.spam != observation.silent  # For silence, what a move would have said.
        likelihoods = []
        for true, noise in enumerate(noises):
            if self._by_genre:
                wrong, judged = _tally(own[true], true, attention)
                noise = min(
                    (noise * _POOLED_WEIGHT + wrong) / (_POOLED_WEIGHT + judged), _MOST_NOISE
                )
            spoken = attention[context] * (1 - noise if said == true else noise)
            likelihoods.append(1 - spoken if observation.silent else spoken)
        return likelihoods

    def count(
        self, genre: int, observation: Observation, spam_probability: float, weight: float = 1
    ) -> None:
        """Count a user's observation."""
        context, observed = CONTEXTS.index(observation.context), int(observation.spam)
        for true, share in ((HAM, 1 - spam_probability), (SPAM, spam_probability)):
            self.counts[genre, true, context, observed] += share * weight
            self._pooled[true, context, observed] += share * weight

    def overall(self) -> tuple[float, float]:
        """The noise of the two classes on average, and how many spams users have judged."""
        _, noises, judged = self._pooled_rates()
        return sum(noises) / 2, judged

    def _pooled_rates(self) -> tuple[tuple[float, ...], list[float], float]:
        """The attention by context, the noise by class, and the spams judged."""
        pooled = self._pooled.tolist()
        attention = (1.0, _attention(pooled[SPAM], SPAM), _attention(pooled[HAM], HAM))
        tallies = [_tally(pooled[true], true, attention) for true in (HAM, SPAM)]
        noises = [min(_smoothed_noise(*tally), _MOST_POOLED_NOISE) for tally in tallies]
        return attention, noises, tallies[SPAM][1]


def right_folder(true: int) -> int:
    return JUNK if true == SPAM else INBOX


def _smoothed_noise(wrong: float, judged: float) -> float:
    return (_NOISE_PRIOR * _NOISE_PRIOR_WEIGHT + wrong) / (_NOISE_PRIOR_WEIGHT + judged)


def _attention(cell: Cell, true: int) -> float:
    """Misfiled mail shows its folder's attention: nearly all of it that is looked at gets moved."""
    labels, misfiled = cell[LABEL], cell[right_folder(1 - true)]
    looked = misfiled[true] / (1 - _smoothed_noise(labels[1 - true], sum(labels)))
    prior = _ATTENTION_PRIOR * _ATTENTION_PRIOR_WEIGHT
    return min((prior + looked) / (_ATTENTION_PRIOR_WEIGHT + sum(misfiled)), _MOST_ATTENTION)


def _tally(cell: Cell, true: int, attention: tuple[float, ...]) -> tuple[float, float]:
    """How many messages were judged wrongly, and how many were judged."""
    folder = right_folder(true)
    wrong = cell[LABEL][1 - true] + cell[folder][1 - true]
    return wrong, sum(cell[LABEL]) + attention[folder] * sum(cell[folder])
