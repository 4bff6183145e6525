"""The safe start: nothing is flagged until scores given before learning show that it would pay.

Once shown, that stands. Later evidence is mostly about mistakes, so it is no fair sample.
"""

from math import log

import numpy as np

from genremilter.model.arrays import Arrays

# The proof is for the default costs, so that what is learned does not depend on the settings.
_COST_RATIO = 100
_FEWEST_OF_EACH = 20
_MEMORY = 200  # Messages of each class, so that the first mistakes are forgiven in time.
_DOUBT = 0.25  # Lost hams assumed beyond those seen.


class Record:
    def __init__(self, arrays: Arrays) -> None:
        # Each is for ham and then for spam, counted by the posterior.
        self.seen, self._tested, self._flagged = arrays.claim("record", (3, 2), np.float64)
        self._proven = arrays.claim("proven", (1,), np.bool_)

    def add(self, score: float, spam_probability: float) -> None:
        shares = np.array((1 - spam_probability, spam_probability))
        if not self._proven[0] and self.seen.min() >= _FEWEST_OF_EACH:
            fading = 1 - shares / _MEMORY
            self._tested[:] = self._tested * fading + shares
            self._flagged[:] = self._flagged * fading + shares * (score > log(_COST_RATIO))
            lost, caught = (self._flagged + np.array((_DOUBT, 0))) / (self._tested + 1)
            self._proven[0] = caught > _COST_RATIO * lost
        self.seen += shares

    def relabel(self, spam: bool) -> None:
        moved = min(1.0, self.seen[int(not spam)])
        self.seen += (-moved, moved) if spam else (moved, -moved)

    def unready(self) -> str:
        if self._proven[0]:
            return ""
        ham, spam = (round(count) for count in self.seen.tolist())
        if ham + spam == 0:
            return "the model is untrained"
        learned = f"the model has learned {ham} ham and {spam} spam"
        if min(ham, spam) < _FEWEST_OF_EACH:
            lacking = (
                "of both" if max(ham, spam) < _FEWEST_OF_EACH else "ham" if ham < spam else "spam"
            )
            return f"{learned}, and needs more {lacking}"
        return f"{learned}, but its record does not yet show that flagging pays; train more"
