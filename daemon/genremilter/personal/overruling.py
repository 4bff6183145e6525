"""The lists, and then the recipients' layers, may overrule the shared model's verdict."""

import sqlite3
from collections.abc import Callable, Collection
from math import inf, log

from genremilter.errors import Problem
from genremilter.features.envelope import Envelope
from genremilter.features.regions import Regions
from genremilter.lists import BY_ADDRESS, UNLISTED
from genremilter.model.decision import Action, probability
from genremilter.model.lessons import Example
from genremilter.personal.card_file import CARD_FILE, CardReader
from genremilter.personal.layer import Cards, Case, Leaning
from genremilter.personal.sender import Sender, author_of, key_of
from genremilter.scoring import Verdict
from genremilter.settings import Settings

_GRAVITY = {action: rank for rank, action in enumerate(Action)}
# An overruled verdict shows a fixed score, so that it tells nothing of the other recipients.
_SHOWN_MARGIN = 2.0


class Overruler:
    """With `on_error`, a message whose cards cannot be read is judged without them."""

    def __init__(
        self,
        settings: Settings,
        on_error: Callable[[], None] | None = None,
        cards: Cards | None = None,
    ) -> None:
        self._settings = settings
        self._has_lists = bool(settings.allow or settings.block)
        self._on_error = on_error
        self._reader = cards or CardReader(settings.state_dir)

    def overrule(
        self, verdict: Verdict, regions: Regions, example: Example, envelope: Envelope, now: float
    ) -> tuple[Verdict, str, Sender]:
        settings = self._settings
        case = Case(regions, example, self._cards, now)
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
            rank = allow.rank_of_address(sender.address)
            if rank > allowed and case.is_verified(
                sender if rank == BY_ADDRESS else sender.whole_domain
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
        enough = self._settings.policy.threshold if len(users) == 1 else inf
        leanings = [case.leaning(key_of(user), score, enough) for user in users]
        if not any(leaning.reason for leaning in leanings):
            return verdict.action, ""
        unwanted = sum(probability(leaning.score) for leaning in leanings)
        wanted = sum(probability(-leaning.score) for leaning in leanings)
        action = self._settings.policy.action(log(unwanted / wanted))
        if _GRAVITY[action] > _GRAVITY[verdict.action]:  # A layer only ever tags.
            return max(verdict.action, Action.TAG, key=_GRAVITY.__getitem__), _reason(leanings, max)
        return action, _reason(leanings, min)

    def _cards(self, key: bytes) -> bytes | None:
        try:
            return self._reader(key)
        except sqlite3.Error as error:
            if not self._on_error:
                raise Problem(
                    f"{CARD_FILE}: {error}; `genremilter rebuild` makes it anew"
                ) from error
            self._on_error()
            return None


def _reason(leanings: list[Leaning], extreme: Callable[[list[Leaning]], Leaning]) -> str:
    return extreme([leaning for leaning in leanings if leaning.reason]).reason
