"""How good a run's verdicts were."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from genremilter.scoring import Verdict


class Measures(NamedTuple):
    messages: int
    ham: int
    spam: int
    ham_lost: int
    spam_missed: int
    cost_per_1000: float
    """In missed spams."""
    one_minus_auc_percent: float | None
    """None unless there is both ham and spam."""


def measure(gold: Sequence[bool], verdicts: Sequence[Verdict], cost_ratio: float) -> Measures:
    is_spam = np.array(gold, bool)
    scores = np.array([verdict.score for verdict in verdicts])
    flagged = np.array([verdict.label == "spam" for verdict in verdicts], bool)
    ham, spam = np.sort(scores[~is_spam]), scores[is_spam]
    lost, missed = int((flagged & ~is_spam).sum()), int((is_spam & ~flagged).sum())
    auc_loss = None
    if len(ham) and len(spam):
        ordered = (ham.searchsorted(spam, "left") + ham.searchsorted(spam, "right")).sum() / 2
        auc_loss = float(100 * (1 - ordered / len(ham) / len(spam)))
    cost = 1000 * (cost_ratio * lost + missed) / max(1, len(gold))
    return Measures(len(gold), len(ham), len(spam), lost, missed, cost, auc_loss)
