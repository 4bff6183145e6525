"""The assessors' noise by genre and class, from how often three of them agree."""

from collections.abc import Iterator, Sequence

import numpy as np

from genremilter.model.router import GENRES
from genremilter.model.tribunal import TRIBUNAL, noise_from_unanimity, unanimity
from genremilter.replay.assessors import Votes
from genremilter.replay.estimates import Estimate, Floats, percent_estimate
from genremilter.replay.published import ALL
from genremilter.replay.tables import Row

_COIN_PERCENT = 50.0


def noise_rows(
    votes: Sequence[Votes], gold: Sequence[bool], genres: Sequence[str]
) -> Iterator[Row]:
    """A row for each genre and class, and for all of either, that has a message with a tribunal."""
    judged = np.array([sum(each) >= TRIBUNAL for each in votes])
    agreed = np.array([unanimity(*each) if sum(each) >= TRIBUNAL else 0 for each in votes])
    spam, routed = np.array(gold, bool), np.array(genres)
    for label, of_class in ((ALL, judged), ("ham", judged & ~spam), ("spam", judged & spam)):
        for genre in (*GENRES, ALL):
            inside = of_class if genre == ALL else of_class & (routed == genre)
            if inside.any():
                yield {"class": label, "genre": genre, **_noise(agreed[inside])}


def _noise(agreed: Floats) -> Row:
    """The interval is that of one tribunal a message, so it is a little wide if there are more."""
    split = percent_estimate(float((1 - agreed).sum()), len(agreed))
    assert split
    rate, *edges = (noise_from_unanimity(1 - percent / 100) for percent in split)
    low, high = (_COIN_PERCENT if edge is None else 100 * edge for edge in edges)
    noise = None if rate is None else Estimate(100 * rate, low, high)
    return {"messages": len(agreed), "split_percent": split.value, "noise_percent": noise}
