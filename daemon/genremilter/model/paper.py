"""The ensemble of Kołcz and Cormack's E4, and its parts: the rows of their table 6.

All take a label or a move at its word, and learn nothing from silence.
"""

from genremilter.model.arrays import Arrays
from genremilter.model.decision import probability
from genremilter.model.lessons import Example, Observation
from genremilter.model.logistic import Combiner, Member, Pace
from genremilter.model.router import GENRES

# The paper names no rates. The members' did best on a shuffled corpus, clean and 5% flipped.
_PACE = Pace(rate=4.0)
_COMBINER_RATE = 0.05


class Committee:
    """One logistic model for all mail ("overall"), or one for each genre ("experts")."""

    def __init__(self, bits: int, by_genre: bool) -> None:
        names = GENRES if by_genre else ("overall",)
        self._members = [Member(Arrays(), name, bits, _PACE) for name in names]

    def _member(self, example: Example) -> Member:
        return self._members[example.genre % len(self._members)]

    def score(self, example: Example) -> float:
        return self._member(example).score(example.slots["opening"])

    def learn(self, example: Example, observation: Observation) -> None:
        if not observation.silent:
            error = observation.spam - probability(self.score(example))
            self._member(example).step(example.slots["opening"], error)

    def unready(self) -> str:
        return ""


class PaperEnsemble:
    """A logistic combiner over the overall model and the seven experts, of which one answers."""

    def __init__(self, bits: int) -> None:
        self._overall, self._experts = Committee(bits, False), Committee(bits, True)
        self._combiner = Combiner(Arrays(), [0.5] * (1 + len(GENRES)), _COMBINER_RATE)

    def _scores(self, example: Example) -> list[float]:
        scores = [0.0] * len(GENRES)
        scores[example.genre] = self._experts.score(example)
        return [*scores, self._overall.score(example)]

    def score(self, example: Example) -> float:
        return self._combiner.score(self._scores(example))

    def learn(self, example: Example, observation: Observation) -> None:
        if not observation.silent:
            scores = self._scores(example)
            self._combiner.step(
                scores, observation.spam - probability(self._combiner.score(scores))
            )
            self._overall.learn(example, observation)
            self._experts.learn(example, observation)

    def unready(self) -> str:
        return ""
