"""Measure several filters on the messages that they share, and test each against the first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from genremilter.errors import Problem
from genremilter.replay.measures import RESAMPLED, Measured
from genremilter.replay.pairing import shared_messages
from genremilter.replay.results import Results
from genremilter.replay.tables import Row


def compare(
    runs: Sequence[Results], titles: Sequence[str], cost_ratio: float, by_genre: bool = False
) -> Row:
    shared = [run.take(own) for run, own in zip(runs, shared_messages(runs, titles), strict=True)]
    genres = list(_genre_rows(shared, titles, cost_ratio)) if by_genre else []
    first, *others = measured = [Measured(run, cost_ratio) for run in shared]
    rivals = list(zip(titles[1:], others, strict=True))
    return {
        "filters": [
            {"file": title, "left_out": len(run) - len(shared[0]), **each.row()}
            for title, run, each in zip(titles, runs, measured, strict=True)
        ],
        "differences": [
            {"file": title, **other.difference(first, name)}
            for title, other in rivals
            for name in RESAMPLED
        ],
        "sign_tests": [
            {"file": title, **row} for title, other in rivals for row in other.sign_tests(first)
        ],
        "genres": genres,
    }


def _genre_rows(runs: Sequence[Results], titles: Sequence[str], cost_ratio: float) -> Iterator[Row]:
    genres = next((run.genres for run in runs if any(run.genres)), None)
    if genres is None:
        raise Problem("no file gives genre=; add one that `genremilter replay --results` wrote")
    for parts in zip(*(replace(run, genres=genres).by_genre() for run in runs), strict=True):
        for title, (genre, part) in zip(titles, parts, strict=True):
            yield {"genre": genre, "file": title, **Measured(part, cost_ratio).row()}
