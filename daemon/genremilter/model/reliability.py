"""How far the shared model believes each user, and how much one user may change it in a day.

Each word of a user is held against the model's score and other users' words on the same message.
A user who is contradicted far more often than the site's noise explains loses weight.
"""

import numpy as np

from genremilter.model.arrays import Arrays
from genremilter.model.lessons import Context, Observation, Witness

_USERS, _PROBES = 2**16, 8
_MESSAGES = 2**16
_CONTRADICTED, _EXPECTED, _LESSONS, _DAY, _SPENT, _SPAM_LEAD = _COLUMNS = range(6)

_BENEFIT_OF_DOUBT = 2.0  # Contradictions, as many seen as expected, that a new user starts with.
_TOLERATED = 1.8  # Times the expected. Users who look at everything move more than others.
_STEEPNESS = 3
_MEMORY = 80  # Past so many contradictions and expected ones, the old count for less.
DAILY_CHANGE = 5.0
"""The sum of the changes in probability that one user's words may ask for."""
DAILY_SPAM_LEAD = 20
"""By how many their words for spam may outnumber those for ham. A run of them lifts all scores."""
# Until others have given so many lessons, the model is one user's own and nothing needs guarding.
_OTHERS_LESSONS = 100


def contradiction(
    observation: Observation, likelihoods: list[float], spam_probability: float
) -> tuple[float, float]:
    """How far an observation goes against a belief, and how far an ordinary user's would."""
    chance = likelihoods[0] + (likelihoods[1] - likelihoods[0]) * spam_probability
    against = 1 - spam_probability if observation.spam else spam_probability
    if observation.silent:  # Silence contradicts nothing, but a move would have.
        return 0.0, (1 - chance) * (1 - against)
    if observation.context in (Context.INBOX, Context.JUNK):
        return against, chance * against
    return against, chance * against + (1 - chance) * (1 - against)


class Reliability:
    def __init__(self, arrays: Arrays) -> None:
        self._users = arrays.claim("witness keys", (_USERS + _PROBES,), np.int64)
        self._rows = arrays.claim("witness rows", (_USERS + _PROBES, len(_COLUMNS)), np.float64)
        self._messages = arrays.claim("testimony keys", (_MESSAGES,), np.int64)
        self._testimony = arrays.claim("testimony", (_MESSAGES,), np.float32)

    def testimony(self, witness: Witness) -> float:
        """The log-odds of spam that earlier words on this message add up to."""
        slot = witness.message % _MESSAGES
        return float(self._testimony[slot]) if self._messages[slot] == witness.message else 0.0

    def hear(self, witness: Witness, contradicted: float, expected: float, lessons: float) -> float:
        """Note how far a word was contradicted. Returns the user's weight, from 0 to 1.

        `lessons` counts all that the model has had, from anyone.
        """
        row = self._row(witness.user)
        row[_CONTRADICTED] += contradicted
        row[_EXPECTED] += expected
        if (total := row[_CONTRADICTED] + row[_EXPECTED]) > _MEMORY:
            row[:_LESSONS] *= _MEMORY / total
        row[_LESSONS] += 1
        return 1.0 if self._is_alone(row, lessons) else _weight(*row[:_LESSONS].tolist())

    def afford(self, witness: Witness, evidence: float, change: float, lessons: float) -> bool:
        """Whether the user may still change the model today. If so, their word is booked."""
        row = self._row(witness.user)
        if witness.day is not None and not self._is_alone(row, lessons):
            if row[_DAY] != witness.day:
                row[_DAY:] = witness.day, 0, 0
            if row[_SPENT] >= DAILY_CHANGE or (evidence > 0 and row[_SPAM_LEAD] >= DAILY_SPAM_LEAD):
                return False
            row[_SPENT] += change
            row[_SPAM_LEAD] += 1 if evidence > 0 else -1
        slot = witness.message % _MESSAGES
        self._testimony[slot] = self.testimony(witness) + evidence
        self._messages[slot] = witness.message
        return True

    def weight(self, user: int) -> float:
        start = user % _USERS
        keys = self._users[start : start + _PROBES].tolist()
        return _weight(*self._rows[start + keys.index(user), :_LESSONS]) if user in keys else 1.0

    def _is_alone(self, row: np.ndarray, lessons: float) -> bool:
        return bool(lessons - row[_LESSONS] < _OTHERS_LESSONS)

    def _row(self, user: int) -> np.ndarray:
        """A new user takes the place of the least known one near their slot."""
        start = user % _USERS
        keys = self._users[start : start + _PROBES].tolist()
        if user in keys:
            slot = start + keys.index(user)
        else:
            slot = start + int(self._rows[start : start + _PROBES, _LESSONS].argmin())
            self._users[slot], self._rows[slot] = user, 0
        row: np.ndarray = self._rows[slot]
        return row


def _weight(contradicted: float, expected: float) -> float:
    ratio = (contradicted + _BENEFIT_OF_DOUBT) / (expected + _BENEFIT_OF_DOUBT)
    return float(min(1.0, _TOLERATED / ratio) ** _STEEPNESS)
