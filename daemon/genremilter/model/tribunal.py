"""The noise of assessors from how often three of them agree (Kołcz and Cormack, E3).

If each errs independently at the rate e, three are unanimous when all are right or all are wrong:
u = (1 - e)^3 + e^3. The true class is not needed.
"""

from math import comb, sqrt

TRIBUNAL = 3
_CHANCE = 0.25  # The unanimity of three coins.


def unanimity(spam_votes: int, ham_votes: int) -> float:
    """The share of all triples of these votes that agree. Raises ValueError if there is none."""
    triples = comb(spam_votes + ham_votes, TRIBUNAL)
    if not triples:
        raise ValueError(f"a tribunal needs {TRIBUNAL} votes")
    return (comb(spam_votes, TRIBUNAL) + comb(ham_votes, TRIBUNAL)) / triples


def noise_from_unanimity(u: float) -> float | None:
    """None if they agree less than coins would, which no rate of independent errors explains."""
    return None if u < _CHANCE else max(0.0, 0.5 - sqrt(12 * u - 3) / 6)
