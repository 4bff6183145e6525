"""The default method: a genre-routed ensemble that learns from the likelihood of each observation.

Three members each judge the whole message from their own view of it. Three more learn corrections
to that judgement: the expert of the message's genre, the envelope and the tricks. A logistic
combiner weighs them all. Each steps towards the posterior probability of spam, given the score and
the observation, so a label that is probably wrong moves little. docs/learning.md says how the
constants were chosen.
"""

from collections.abc import Collection, Mapping
from math import log

import numpy as np

from genremilter.model.arrays import Arrays
from genremilter.model.decision import probability
from genremilter.model.lessons import Context, Example, Observation, Slots
from genremilter.model.logistic import Combiner, Member, Pace
from genremilter.model.noise import CONTEXTS, HAM, SPAM, NoiseTables
from genremilter.model.record import Record
from genremilter.model.rehearsal import Rehearsal
from genremilter.model.reliability import Reliability, contradiction
from genremilter.model.router import GENRES

_VIEWS = {"words": Pace(0.4, 1e-4), "header": Pace(0.3, 2e-6), "body": Pace(0.3, 2e-6)}
_CORRECTIONS = {
    "expert": Pace(0.15, 1.5e-5),
    "envelope": Pace(0.15, 1e-3),
    "tricks": Pace(0.3, 1e-3, floor=0),  # Any sender can play one, so none may earn credit.
}
_VIEWS_WEIGHT = 0.8
_COMBINER_RATE = 0.003
_GENRE_SALT = 262139

# A view's target is in part its own posterior, so that the others cannot talk it out of a doubt.
_OWN_SHARE = 0.5
# Mail is nearly always plainly ham or spam, which noisy labels alone cannot show. So a score is
# believed a little beyond its face value, and more so in deciding whether the user was wrong.
_SHARPENING, _SILENT_SHARPENING, _COUNTING_SHARPENING = 1.15, 1.04, 2.0
# Against a person's explicit word no score counts for more, or a confident mistake would stand.
_SUREST = 5.5
# Noisy labels cannot tell 99% from 99.9%, so scores stall short of the truth. They are stretched
# by up to this share as the noise reaches _NOISY and users' judgements of spam pile up.
_STRETCH, _NOISY, _HALFWAY_JUDGEMENTS = 0.4, 0.04, 3000
# A few hundred hams lack whole kinds of wanted mail, so scores are shrunk by up to this share,
# and half as much after that many hams. Trained mail, which is trusted and mixed, hides it best.
_CAUTION, _TRAINED_CAUTION, _HALFWAY_HAMS = 0.1, 0.35, 400

_LEAST_WEIGHT = 0.2  # Of a user. Below it, all that a step would teach is the model's own opinion.
_REHEARSAL_EVIDENCE = 3.0
_CORRECTION_STEPS = 10


class Ensemble:
    """`without` is for ablations: a member, or a part that is named in quotes below."""

    def __init__(self, arrays: Arrays, bits: Mapping[str, int], without: Collection[str] = ()):
        self._without = without
        salts = np.arange(len(GENRES)) * _GENRE_SALT % 2 ** bits["words"]
        self._genre_salts = [np.array(salt, np.uint32) for salt in salts]
        self._members = {
            name: Member(arrays, name, bits["words" if name == "expert" else name], pace)
            for name, pace in (_VIEWS | _CORRECTIONS).items()
            if name not in without
        }
        share = _VIEWS_WEIGHT / sum(name in _VIEWS for name in self._members)
        initial = [share if name in _VIEWS else 1.0 for name in self._members]
        self._combiner = Combiner(arrays, initial, _COMBINER_RATE)
        self._stretch = arrays.claim("stretch", (1,), np.float64)
        self._vouched = arrays.claim("vouched", (1,), np.int64)  # An administrator's labels.
        self._rehearsal = Rehearsal(arrays, (*_VIEWS, "envelope", "tricks"))
        self.noise = NoiseTables(arrays, by_genre="genre tables" not in without)
        self.record = Record(arrays)
        self.reliability = Reliability(arrays)

    def member_scores(self, example: Example) -> dict[str, float]:
        members = self._members.items()
        return {name: member.score(self._slots(example, name)) for name, member in members}

    def combine(self, member_scores: dict[str, float]) -> float:
        return (1 + float(self._stretch[0])) * self._combiner.score(member_scores.values())

    def score(self, example: Example) -> float:
        return self.combine(self.member_scores(example))

    def member_shares(self, member_scores: dict[str, float]) -> dict[str, float]:
        """What each member adds to the score."""
        silent = dict.fromkeys(self._members, 0.0)
        return {name: self.combine(silent | {name: member_scores[name]}) for name in silent}

    def share_of(self, example: Example, slots: Mapping[str, Slots]) -> float:
        """What some of an example's slots add to its score."""
        part, scores = Example(example.genre, slots), dict.fromkeys(self._members, 0.0)
        for name, member in self._members.items():
            if ("words" if name == "expert" else name) in slots:
                scores[name] = member.share(self._slots(part, name), self._slots(example, name))
        return self.combine(scores)

    def unready(self) -> str:
        return self.record.unready()

    def learn(self, example: Example, observation: Observation) -> None:
        if "noise model" in self._without:
            if observation.silent:
                return
            observation = observation._replace(context=Context.ADMIN)
        likelihoods = self.noise.likelihoods(example.genre, observation)
        evidence = log(likelihoods[SPAM] / likelihoods[HAM])
        scores = self.member_scores(example)
        score = self._combiner.score(scores.values())
        weight, affordable = self._weigh(observation, score, likelihoods, evidence)
        if observation.correction:
            if affordable:
                self._correct(example, observation, weight * evidence)
            return
        if observation.context in CONTEXTS:
            surer = probability(_COUNTING_SHARPENING * score + evidence)
            self.noise.count(example.genre, observation, surer, weight)
        evidence *= weight
        posterior = probability(score + evidence)
        by_admin = observation.context is Context.ADMIN
        self.record.add(self.combine(scores), observation.spam if by_admin else posterior)
        if not affordable:
            return
        self._step_members(example, scores, evidence, observation.silent)
        self._combiner.step(list(scores.values()), posterior - probability(score))
        self._vouched += by_admin
        self._stretch[0] = self._due_stretch()
        if "rehearsal" not in self._without:
            self._rehearse(example, observation.spam if by_admin else posterior > 0.5)

    def _weigh(
        self, observation: Observation, score: float, likelihoods: list[float], evidence: float
    ) -> tuple[float, bool]:
        """The weight of the user's word, and whether it may change the model."""
        if not (witness := observation.witness) or "reliability" in self._without:
            return 1.0, True
        score = min(max(score, -_SUREST), _SUREST)
        others_view = probability(score + self.reliability.testimony(witness))
        contradicted, expected = contradiction(observation, likelihoods, others_view)
        lessons = float(self.record.seen.sum())
        weight = self.reliability.hear(witness, contradicted, expected, lessons)
        if weight < _LEAST_WEIGHT:
            return weight, False
        change = abs(probability(score + weight * evidence) - probability(score))
        return weight, self.reliability.afford(witness, weight * evidence, change, lessons)

    def forget_genres(self) -> None:
        """Genres mean something else under another router. What is pooled over them stays."""
        self._members["expert"].clear()
        self.noise.counts[:] = 0

    def _due_stretch(self) -> float:
        noise, judged_spam = self.noise.overall()
        stall = min(1, noise / _NOISY) * judged_spam / (judged_spam + _HALFWAY_JUDGEMENTS)
        ham, spam = self.record.seen.tolist()
        caution = _CAUTION + (_TRAINED_CAUTION - _CAUTION) * int(self._vouched[0]) / (ham + spam)
        return float(_STRETCH * stall - caution * _HALFWAY_HAMS / (_HALFWAY_HAMS + ham))

    def _rehearse(self, example: Example, spam: bool) -> None:
        if overdue := self._rehearsal.add(example, spam):
            evidence = -_REHEARSAL_EVIDENCE if spam else _REHEARSAL_EVIDENCE
            self._step_members(overdue, self.member_scores(overdue), evidence)

    def _correct(self, example: Example, observation: Observation, evidence: float) -> None:
        """A step cannot be taken back, so the new word counts twice: to undo, and to teach."""
        self._rehearsal.drop(example)
        self.record.relabel(observation.spam)
        for _ in range(_CORRECTION_STEPS if observation.context is Context.ADMIN else 1):
            self._step_members(example, self.member_scores(example), 2 * evidence)
            if (self.score(example) > 0) == observation.spam:
                break

    def _step_members(
        self, example: Example, scores: dict[str, float], evidence: float, silent: bool = False
    ) -> None:
        score = self._combiner.score(scores.values())
        belief = score * (_SILENT_SHARPENING if silent else _SHARPENING)
        if not silent and belief * evidence < 0:
            belief = min(max(belief, -_SUREST), _SUREST)
        target = probability(belief + evidence)
        for name, member in self._members.items():
            if name in _VIEWS:
                own_target = probability(scores[name] + evidence)
                error = target + _OWN_SHARE * (own_target - target) - probability(scores[name])
            else:
                error = target - probability(score)
            member.step(self._slots(example, name), error)

    def _slots(self, example: Example, member: str) -> Slots:
        if member != "expert":
            return example.slots[member]
        # The experts share one table, in which the genre salts the words.
        return example.slots["words"] ^ self._genre_salts[example.genre]
