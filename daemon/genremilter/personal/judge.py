"""The last word on a message: the lists, then the recipients' layers, then the shared model."""

import sqlite3
import time
from collections.abc import Callable, Collection
from math import log
from typing import NamedTuple

from genremilter.errors import Problem
from genremilter.features.envelope import Envelope
from genremilter.features.regions import Regions
from genremilter.lists import UNLISTED
from genremilter.model.decision import Action, probability
from genremilter.model.lessons import Example
from genremilter.personal.card_file import CARD_FILE, CardReader
from genremilter.personal.layer import Cards, Case, Leaning
from genremilter.personal.sender import Sender, author_of, key_of
from genremilter.scoring import Model, Verdict
from genremilter.settings import Settings

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"

_GTUBE_BYTES, GTUBE_WITHIN, _GTUBE_SCORE = GTUBE.encode(), 128 * 1024, 1000.0
_GRAVITY = {action: rank for rank, action in enumerate(Action)}
# An overruled verdict shows a fixed score, so that it tells nothing of the other recipients.
_SHOWN_MARGIN = 2.0


class Judgement(NamedTuple):
    verdict: Verdict
    overruled: str
    """Why the verdict is not the shared model's, or nothing."""
    shared_score: float
    member_scores: dict[str, float]
    sender: Sender | None


def _raise(error: sqlite3.Error) -> None:
    raise Problem(f"{CARD_FILE}: {error}; `genremilter rebuild` makes it anew") from error


class Judge:
    """If `on_error` returns, a message whose cards cannot be read is judged without them."""

    def __init__(
        self,
        settings: Settings,
        on_error: Callable[[sqlite3.Error], None] = _raise,
        cards: Cards | None = None,
    ) -> None:
        self._settings = settings
        self._has_lists = bool(settings.allow or settings.block)
        self._on_error = on_error
        self._reader = cards or CardReader(settings.state_dir)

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
        verdict, reason, sender = self.overrule(verdict, regions, example, envelope, time.time())
        return Judgement(verdict, reason or overruled, score, members, sender)

    def overrule(
        self, verdict: Verdict, regions: Regions, example: Example, envelope: Envelope, now: float
    ) -> tuple[Verdict, str, Sender]:
        settings = self._settings
        case = Case(regions, example.content, self._cards, now)
        action, reason = verdict.action, ""
        if self._has_lists:
            action, reason = self._by_lists(verdict, case, author_of(regions), envelope)
        if envelope.recipients and not reason:
            users = {settings.user_of(address) for address in envelope.recipients}
            action, reason = self._by_layers(verdict, case, users)
        if action is verdict.action:
            return verdict, "", case.sender
        threshold = settings.policy.threshold
        shown = min(0, threshold) - _SHOWN_MARGIN
        if action is not Action.PASS:
            shown = threshold + _SHOWN_MARGIN
        return Verdict(action, shown, verdict.genre, ""), reason, case.sender

    def _by_lists(
        self, verdict: Verdict, case: Case, author: Sender, envelope: Envelope
    ) -> tuple[Action, str]:
        """The more specific entry wins."""
        allow, block = self._settings.allow, self._settings.block
        claimed = (author.address, case.sender.address, envelope.sender.lower())
        blocked = max(block.rank_of_client(envelope.client), *map(block.rank_of_address, claimed))
        allowed = allow.rank_of_client(envelope.client)
        for sender in (author, case.sender):
            if (rank := allow.rank_of_address(sender.address)) > allowed and case.is_verified(
                sender
            ):
                allowed = rank
        if blocked > allowed:
            return max(verdict.action, Action.TAG, key=_GRAVITY.__getitem__), "block-list"
        return (verdict.action, "") if allowed == UNLISTED else (Action.PASS, "allow-list")

    def _by_layers(
        self, verdict: Verdict, case: Case, users: Collection[str]
    ) -> tuple[Action, str]:
        """The risks of all recipients add up, so the mean of their probabilities decides."""
        score = min(verdict.score, 0) if verdict.unready else verdict.score
        leanings = [case.leaning(key_of(user), score) for user in users]
        if not any(leaning.reason for leaning in leanings):
            return verdict.action, ""
        unwanted = sum(probability(leaning.score) for leaning in leanings)
        wanted = sum(probability(-leaning.score) for leaning in leanings)
        action = self._settings.policy.action(log(unwanted / wanted))
        if _GRAVITY[action] > _GRAVITY[verdict.action]:  # A layer only ever tags.
            return max(verdict.action, Action.TAG, key=_GRAVITY.__getitem__), _reason(leanings, max)
        return action, _reason(leanings, min)

    def _cards(self, owner: bytes, sender: bytes) -> dict[bytes, bytes]:
        try:
            return self._reader(owner, sender)
        except sqlite3.Error as error:
            self._on_error(error)
            return {}


def _reason(leanings: list[Leaning], extreme: Callable[[list[Leaning]], Leaning]) -> str:
    return extreme([leaning for leaning in leanings if leaning.reason]).reason
