"""The default method: a genre-routed ensemble that learns from the likelihood of each observation.

Three members each judge the whole message from their own view of it. Two more learn corrections to
that judgement: the expert of the message's genre, and the envelope. A logistic combiner weighs all
five. Each learner steps towards the posterior probability of spam, given the score and the
observation, so a label that is probably wrong moves little. docs/learning.md gives the reasons.
"""

from collections.abc import Collection, Mapping

import numpy as np

from genremilter.model.arrays import Arrays
from genremilter.model.decision import probability
from genremilter.model.lessons import Context, Example, Observation, Slots
from genremilter.model.logistic import Combiner, Member, Pace
from genremilter.model.noise import NoiseTables
from genremilter.model.record import Record
from genremilter.model.rehearsal import Rehearsal

_VIEWS = {"words": Pace(0.6, 5e-5), "header": Pace(0.36, 2e-6), "body": Pace(0.36, 2e-6)}
_CORRECTIONS = {"expert": Pace(0.18, 2e-5), "envelope": Pace(0.18, 1e-3)}
MEMBERS = (*_VIEWS, *_CORRECTIONS)

_VIEWS_WEIGHT = 0.95
_COMBINER_RATE = 0.003
_SHARPENING = 1.15
_COUNTING_SHARPENING = 2.0
_SUREST_SPAM, _SUREST_HAM = 5.8, -4.7
_OWN_OPINION = 0.35
_CORRECTION_STEPS = 10
_REHEARSAL = 3.0

_GENRE_SALT = 262139


class Ensemble:
    """`without` is for ablations: members, "genre tables", "noise model" or "rehearsal"."""

    def __init__(self, arrays: Arrays, bits: Mapping[str, int], without: Collection[str] = ()):
        self._without = without
        self._expert_mask = 2 ** bits["words"] - 1
        self._members = {
            name: Member(arrays, name, bits["words" if name == "expert" else name], pace)
            for name, pace in (_VIEWS | _CORRECTIONS).items()
            if name not in without
        }
        share = _VIEWS_WEIGHT / sum(name in _VIEWS for name in self._members)
        initial = [share if name in _VIEWS else 1.0 for name in self._members]
        self.combiner = Combiner(arrays, initial, _COMBINER_RATE)
        self.noise = NoiseTables(arrays, by_genre="genre tables" not in without)
        self.record = Record(arrays)
        self._rehearsal = Rehearsal(arrays, (*_VIEWS, "envelope"))

    def member_scores(self, example: Example) -> dict[str, float]:
        return {
            name: member.score(self._slots(example, name)) for name, member in self._members.items()
        }

    def combine(self, member_scores: dict[str, float]) -> float:
        return self.combiner.score(list(member_scores.values()))

    def score(self, example: Example) -> float:
        return self.combine(self.member_scores(example))

    def unready(self) -> str:
        return self.record.unready()

    def learn(self, example: Example, observation: Observation) -> None:
        if "noise model" in self._without:
            if observation.silent:
                return
            observation = observation._replace(context=Context.ADMIN)
        evidence = self.noise.log_likelihood_ratio(example.genre, observation)
        if observation.correction:
            self._correct(example, observation, evidence)
            return
        scores = self.member_scores(example)
        score = self.combine(scores)
        target = self._step(example, scores, evidence, observation.silent)
        self.combiner.step(list(scores.values()), target - probability(score))
        self.noise.count(
            example.genre, observation, probability(_COUNTING_SHARPENING * score + evidence)
        )
        self.record.add(
            score, target if observation.context is Context.ADMIN else probability(score + evidence)
        )
        if "rehearsal" not in self._without and (
            overdue := self._rehearsal.add(example, target > 0.5)
        ):
            self._step(
                overdue, self.member_scores(overdue), _REHEARSAL * (-1 if target > 0.5 else 1)
            )

    def forget_genres(self) -> None:
        """Genres mean something else under another router. What is pooled over them stays."""
        self._members["expert"].clear()
        self.noise.counts[:] = 0

    def _correct(self, example: Example, observation: Observation, evidence: float) -> None:
        """A step cannot be taken back, so step the other way: once to undo, and once to learn."""
        self._rehearsal.drop(example)
        self.record.relabel(observation.spam)
        for _ in range(_CORRECTION_STEPS if observation.context is Context.ADMIN else 1):
            self._step(example, self.member_scores(example), 2 * evidence)
            if (self.score(example) > 0) == observation.spam:
                break

    def _step(
        self, example: Example, scores: dict[str, float], evidence: float, silent: bool = False
    ) -> float:
        """Move the members towards the posterior, and return it."""
        score = self.combine(scores)
        belief = _SHARPENING * score
        if not silent and belief * evidence < 0:
            belief = min(max(belief, _SUREST_HAM), _SUREST_SPAM)
        target = probability(belief + evidence)
        for name, member in self._members.items():
            if name in _VIEWS:
                own = probability(scores[name] + evidence)
                error = (1 - _OWN_OPINION) * target + _OWN_OPINION * own - probability(scores[name])
            else:
                error = target - probability(score)
            member.step(self._slots(example, name), error)
        return target

    def _slots(self, example: Example, member: str) -> Slots:
        if member == "expert":  # All experts share a table, in which the genre salts the words.
            return example.slots["words"] ^ np.uint32(
                example.genre * _GENRE_SALT & self._expert_mask
            )
        return example.slots[member]
