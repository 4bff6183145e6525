"""Find wrong labels: score each message by a model that has learned the others, but not it."""

import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from genremilter.features.vectors import TABLE_BITS
from genremilter.model.arrays import Arrays
from genremilter.model.ensemble import Ensemble
from genremilter.model.lessons import Context, Observation
from genremilter.model.router import GENRES
from genremilter.replay.assessors import Panel
from genremilter.replay.calibration import probabilities
from genremilter.replay.corpus import Corpus, sender_and_subject
from genremilter.replay.estimates import Flags, Floats, Numbers, percent_estimate
from genremilter.replay.index import Entry
from genremilter.replay.lines import label_word
from genremilter.replay.published import ALL
from genremilter.replay.tables import Row
from genremilter.scoring import Encoder

_FOLDS = 3  # Five found hardly more, at twice the work.
# Models that learn from noisy labels are too modest, so a score counts for more than its face.
_SHARPENING = 1.5
_EM_STEPS = 50


class Audit(NamedTuple):
    """An element of each for each labelled message."""

    entries: list[Entry]
    labels: Flags
    genres: Numbers
    scores: Floats

    def against(self) -> Floats:
        """The log-odds of the class that the label denies."""
        return np.where(self.labels, -self.scores, self.scores)

    def doubts(self) -> Floats:
        """The probability that each label is wrong, with the noise level fitted by EM."""
        evidence, doubts = _SHARPENING * self.against(), np.full(len(self.labels), 0.1)
        for _ in range(_EM_STEPS):
            wrong = doubts.sum()
            doubts = probabilities(evidence + np.log((wrong + 0.5) / (len(doubts) - wrong + 0.5)))
        return doubts

    def suspects(self, count: int) -> Iterator[Row]:
        """Those whose label the score contradicts most. They are read again for their subjects."""
        doubts = self.doubts()
        for place in np.argsort(-self.against(), kind="stable")[:count]:
            entry = self.entries[place]
            yield {
                "path": entry.name,
                "label": label_word(self.labels[place]),
                "index_label": label_word(entry.spam),
                "score": float(self.scores[place]),
                "wrong_percent": 100 * float(doubts[place]),
                "genre": GENRES[self.genres[place]],
                **sender_and_subject(entry),
            }

    def noise_rows(self) -> Iterator[Row]:
        """For each genre, and last for all."""
        doubts, contradicted = self.doubts(), self.against() > 0
        groups = {genre: self.genres == number for number, genre in enumerate(GENRES)}
        for genre, inside in (groups | {ALL: np.ones(len(doubts), bool)}).items():
            if count := int(inside.sum()):
                yield {
                    "genre": genre,
                    "messages": count,
                    "contradicted": int(contradicted[inside].sum()),
                    "noise_percent": percent_estimate(float(doubts[inside].sum()), count),
                    "wrongly_spam": round(doubts[inside & self.labels].sum()),
                    "wrongly_ham": round(doubts[inside & ~self.labels].sum()),
                }


def audit(corpus: Corpus, panel: Panel, router: bytes) -> Audit:
    """Cross-validation in two passes: one to train every fold's model, and one to score.

    The order is shuffled, since an index may list one class after the other.
    """
    order = random.Random(f"audit {panel.seed}").sample(
        range(len(corpus.entries)), len(corpus.entries)
    )
    shuffled = corpus._replace(entries=[corpus.entries[number] for number in order])
    encode = Encoder(router).encode
    models = [Ensemble(Arrays(), TABLE_BITS) for _ in range(_FOLDS)]
    labels = []
    for place, example in enumerate(shuffled.read("learning", encode)):
        labels.append(label := panel.label(order[place], GENRES[example.genre]))
        for fold, model in enumerate(models):
            if label is not None and fold != place % _FOLDS:
                model.learn(example, Observation(Context.LABEL, label))
    scored = [
        (example.genre, models[place % _FOLDS].score(example))
        for place, example in enumerate(shuffled.read("scoring", encode))
    ]
    kept = [place for place, label in enumerate(labels) if label is not None]
    return Audit(
        [shuffled.entries[place] for place in kept],
        np.array([labels[place] for place in kept], bool),
        np.array([scored[place][0] for place in kept], np.intp),
        np.array([scored[place][1] for place in kept]),
    )
