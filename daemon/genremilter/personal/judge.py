"""The verdict that a message gets: the shared model's, unless something overrules it."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from genremilter.features.envelope import Envelope
from genremilter.features.regions import Regions
from genremilter.model.lessons import Example
from genremilter.scoring import Model, Verdict
from genremilter.settings import Settings

if TYPE_CHECKING:
    from genremilter.personal.overruling import Overruler
    from genremilter.personal.sender import Sender

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
GTUBE_WITHIN = 128 * 1024

_GTUBE_BYTES, _GTUBE_SCORE = GTUBE.encode(), 1000.0


class Judgement(NamedTuple):
    verdict: Verdict
    overruled: str
    """Why the verdict is not the shared model's, or nothing."""
    shared_score: float
    member_scores: dict[str, float]
    sender: "Sender | None"


class Judge:
    def __init__(self, settings: Settings, on_card_error: Callable[[], None] | None = None) -> None:
        self._settings = settings
        self._has_lists = bool(settings.allow or settings.block)
        self._on_card_error = on_card_error

    @cached_property
    def _overruler(self) -> "Overruler":
        from genremilter.personal.overruling import Overruler  # A plain `classify` does without.

        return Overruler(self._settings, self._on_card_error)

    def judge(
        self, model: Model, raw: bytes, regions: Regions, example: Example, envelope: Envelope
    ) -> Judgement:
        """Of `raw`, the first GTUBE_WITHIN bytes are enough."""
        policy = self._settings.policy
        verdict, members = model.judge(example, policy)
        score, overruled = verdict.score, ""
        if GTUBE in regions["text"] or raw.find(_GTUBE_BYTES, 0, GTUBE_WITHIN) >= 0:
            verdict = Verdict(policy.action(_GTUBE_SCORE), _GTUBE_SCORE, verdict.genre, "")
            overruled = "gtube"
        if not (envelope.recipients or self._has_lists):
            return Judgement(verdict, overruled, score, members, None)
        case = verdict, regions, example, envelope, time.time()
        verdict, reason, sender = self._overruler.overrule(*case)
        return Judgement(verdict, reason or overruled, score, members, sender)
