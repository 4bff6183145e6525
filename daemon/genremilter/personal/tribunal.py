"""The noise of users' words, from how often three users agree on copies of one message (E3)."""

from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import Connection

from genremilter.model.noise_estimates import FEWEST_OBSERVATIONS
from genremilter.model.tribunal import TRIBUNAL, noise_from_unanimity, unanimity
from genremilter.store.notes import count_votes

_NEWEST_NOTES = 200_000


class TribunalEstimate(NamedTuple):
    genre: str
    label: str
    """The majority's."""
    tribunals: int
    rate: float


def tribunal_estimates(connection: Connection) -> list[TribunalEstimate]:
    """For each cell that holds enough votes, and whose users agree more than coins would."""
    cells: defaultdict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    for genre, spam, ham in count_votes(connection, _NEWEST_NOTES, TRIBUNAL):
        cells[genre, "spam" if spam > ham else "ham"].append((spam, ham))
    estimates = []
    for (genre, label), votes in sorted(cells.items()):
        rate = noise_from_unanimity(sum(unanimity(*each) for each in votes) / len(votes))
        if rate is not None and sum(map(sum, votes)) >= FEWEST_OBSERVATIONS:
            estimates.append(TribunalEstimate(genre, label, len(votes), rate))
    return estimates
