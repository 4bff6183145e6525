"""A filter's verdicts on a corpus, and the TREC toolkit's result files that hold them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isnan, nan
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from genremilter.errors import Problem
from genremilter.model.router import GENRES
from genremilter.replay.estimates import Flags, Floats, Numbers
from genremilter.replay.lines import LABELS, label_word, numbered_lines, unexpected
from genremilter.scoring import Verdict

_FIELD = re.compile(r"(?<!\S)(judge|class|score|genre)=(\S*)", re.I)


@dataclass(frozen=True)
class Results:
    """An element of each array for each message. A name or a genre is empty if it is not known."""

    names: NDArray[np.object_]
    gold: Flags
    flagged: Flags
    scores: Floats
    genres: NDArray[np.object_]

    @classmethod
    def of(cls, rows: Sequence[tuple[str, bool, bool, float, str]]) -> "Results":
        names, gold, flagged, scores, genres = np.array(rows, object).reshape(-1, 5).T
        return cls(names, gold.astype(bool), flagged.astype(bool), scores.astype(float), genres)

    def __len__(self) -> int:
        return len(self.gold)

    def take(self, chosen: Flags | Numbers | slice) -> "Results":
        return Results(*(column[chosen] for column in vars(self).values()))

    def by_genre(self) -> Iterator[tuple[str, "Results"]]:
        present = set(self.genres) - {""}
        for genre in (*GENRES, *sorted(present.difference(GENRES))):
            if genre in present:
                yield genre, self.take(self.genres == genre)

    def lines(self) -> Iterator[str]:
        for name, gold, flagged, score, genre in zip(*vars(self).values(), strict=True):
            verdict = f"judge={label_word(gold)} class={label_word(flagged)} score={score:.6f}"
            yield f"file={name} {verdict} genre={genre}\n"


def result_row(name: str, gold: bool, verdict: Verdict) -> tuple[str, bool, bool, float, str]:
    return name, gold, verdict.label == "spam", verdict.score, verdict.genre


def read_results(file: Path) -> Results:
    """A line starts with `file=PATH`, a bare path or neither. Other fields are ignored."""
    rows = []
    for number, line in numbered_lines(file):
        fields = {name.lower(): value for name, value in _FIELD.findall(line)}
        gold, flagged = (LABELS.get(fields.get(name, "").lower()) for name in ("judge", "class"))
        if gold is None or flagged is None:
            raise unexpected(file, number, "judge=spam|ham class=spam|ham score=NUMBER", line)
        if isnan(score := _number(fields.get("score", ""))):
            raise unexpected(file, number, "a score such as -1.5", fields.get("score", ""))
        name = _FIELD.split(line, 1)[0].strip().removeprefix("file=")
        rows.append((name, gold, flagged, score, fields.get("genre", "")))
    if not rows:
        raise Problem(f"{file}: holds no results")
    return Results.of(rows)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return nan
