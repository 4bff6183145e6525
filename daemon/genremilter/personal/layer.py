"""How one user's notes bear on a message. docs/personal.md gives these rules in words.

A card holds all that is needed to judge: one for each user and sender, one of each user's reports,
and one for each sender that says where the site has seen its ham come from.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import inf
from typing import Any, NamedTuple

import msgpack

from genremilter.features.regions import Regions
from genremilter.model.lessons import Example
from genremilter.model.router import GENRES
from genremilter.personal.sender import Sender, is_threaded, provider_of, sender_of
from genremilter.personal.sketches import BINS, BLANK, alike, sketch_of
from genremilter.store.records import DAY, SITE, Kind, Note, pack

REPORTS = b""
"""Stands where a sender would, in the key of the card of a user's reports."""

Cards = Callable[[bytes], bytes | None]
"""From an owner and a sender, joined, to their card."""

_CERTAIN = 12.0
_MOST_REPORTS = 1000
_TRUSTING = (Kind.RESCUE, Kind.WROTE, Kind.SEEN)
_RECENT_NOTES, _TRUSTING_NOTES = 20, 64
# A text with a tenth of its words changed is 0.8 like it, give or take 0.06. Wanted mail shares
# footers and templates, so that of a list, or of a sender whose mail was kept, must be closer.
_COPY_LIKENESS, _FAMILIAR_COPY_LIKENESS = 0.6, 0.7
# Log-odds that the user does not want a sender's mail: at first, and from each thing that they do.
_PRIOR, _REPORT_WEIGHT, _KEPT_WEIGHT, _RESCUE_WEIGHT = -2.5, 2.6, -1.1, -3.0
_UNTHREADED_WEIGHT, _LEAST_WEIGHT = 0.8, -6.0
_LISTS_OWN = ("listserv", "newsletter")  # Mail of another genre only passes through a list.
_ESTABLISHED_AFTER = 2 * DAY


class Leaning(NamedTuple):
    score: float
    reason: str = ""


class _Stance(NamedTuple):
    """What a user's notes on a sender come to."""

    trusted: bool = False
    weight: float = 0.0
    familiar: bool = False
    """Some of its mail was kept or rescued."""


def sender_card(notes: Sequence[Note]) -> bytes:
    """From the notes of one owner on one sender, oldest first."""
    trusting = [place for place, note in enumerate(notes) if note.kind in _TRUSTING]
    places = sorted({*trusting[-_TRUSTING_NOTES:], *range(len(notes))[-_RECENT_NOTES:]})
    kept = (notes[place] for place in places)
    return pack(
        [
            (note.kind, note.signed, note.network, note.time, _weight(note), note.expires)
            for note in kept
        ]
    )


def _weight(note: Note) -> float:
    if note.kind != Kind.REPORT:
        return _KEPT_WEIGHT
    if note.is_list and note.genre not in _LISTS_OWN:
        return 0
    # Spam that is taken for a post seldom joins a thread.
    is_lone_post = note.is_list and note.genre == "listserv" and not note.threaded
    return _UNTHREADED_WEIGHT if is_lone_post else _REPORT_WEIGHT


def reports_card(notes: Sequence[Note]) -> bytes | None:
    """From a user's reports and rescues, oldest first. A rescue undoes the reports like it."""
    reports = [note for note in notes if note.kind == Kind.REPORT][-_MOST_REPORTS:]
    sketches = b"".join(report.sketch for report in reports)
    undone, rescued_senders = set(), set()
    earlier = len(reports)  # Those that came before the note in hand.
    for note in reversed(notes):
        if not earlier:
            break
        if note.kind == Kind.REPORT:
            earlier -= 1
            if note.sender in rescued_senders:
                undone.add(earlier)
            continue
        if not note.is_list:
            rescued_senders.add(note.sender)
        if note.sketch != BLANK:
            undone.update(alike(note.sketch, sketches[: earlier * BINS], _COPY_LIKENESS))
    if not (standing := [report for place, report in enumerate(reports) if place not in undone]):
        return None
    details = pack([(each.sender, each.signed, each.network, each.expires) for each in standing])
    return pack((b"".join(report.sketch for report in standing), details))


class Case:
    """A message, as the layers of its recipients see it."""

    def __init__(self, regions: Regions, example: Example, cards: Cards, now: float) -> None:
        self._regions, self._example, self._cards, self._now = regions, example, cards, now
        self._sketch = b""
        self.sender = sender_of(regions)
        self._key = self.sender.key

    def leaning(self, owner: bytes, score: float, enough: float = inf) -> Leaning:
        """The log-odds that this user does not want the message, given the shared model's.

        Above `enough`, a higher score would change nothing.
        """
        card, stance = self._cards(owner + self._key), _Stance()
        if not card and (score > enough or self._established):  # As most mail is.
            return Leaning(score)
        if card and self.sender.address:
            stance = self._stance(self._standing(card))
        # One report among much kept mail is likely a slip, unless the message looks the part.
        is_spared = stance.weight < 0 and (score < 0 or is_threaded(self._regions))
        reports = None if is_spared else self._cards(owner + REPORTS)
        if reports and self._is_reported(reports, stance):
            return Leaning(_CERTAIN, "copy-of-report")
        if stance.trusted:
            return Leaning(-_CERTAIN, "correspondent")
        if stance.weight <= 0:
            is_off_topic = self.sender.is_list and GENRES[self._example.genre] not in _LISTS_OWN
            if is_off_topic or not stance.weight:
                return Leaning(score)
            return Leaning(score + stance.weight, "wanted-sender")
        # Where users disagree, the shared score says what most want, and nothing of this one.
        is_stranger = not (stance.familiar or self.sender.is_list)
        own = max(score, _PRIOR) if is_stranger else _PRIOR
        return Leaning(max(score, own + stance.weight), "unwanted-sender")

    def is_verified(self, sender: Sender) -> bool:
        return sender.signed or self._first_seen(sender) is not None

    def _first_seen(self, sender: Sender) -> float | None:
        """When the site first had ham from this sender by this network."""
        card = self._cards(SITE + sender.key) if sender.network else None
        notes = self._standing(card) if card else ()
        return min((time for _, _, seen, time, *_ in notes if seen == sender.network), default=None)

    def _standing(self, card: bytes) -> list[Any]:
        return [note for note in msgpack.unpackb(card) if note[-1] > self._now]

    def _stance(self, notes: list[Any]) -> _Stance:
        sender = self.sender
        vouched = by_this_network = familiar = False
        weight = 0.0
        for kind, signed, network, _, own_weight, _ in notes:
            familiar |= kind != Kind.REPORT
            if kind in _TRUSTING:
                vouched, weight = True, _RESCUE_WEIGHT if sender.is_list else 0.0
                by_this_network |= bool(network) and network == sender.network
            elif self._came_the_same_way(signed, network):
                weight = max(weight + own_weight, _LEAST_WEIGHT)
                vouched &= weight <= 0
        if (vouched or weight < 0) and not (by_this_network or self.is_verified(sender)):
            return _Stance(False, max(weight, 0.0), familiar)
        return _Stance(vouched, weight, familiar)

    def _came_the_same_way(self, signed: bool, network: str) -> bool:
        """A word on a forgery must not count against the real sender, nor the reverse."""
        sender = self.sender
        if signed or sender.signed:
            return signed == sender.signed
        unknown = not (network and sender.network)
        return unknown or provider_of(network) == provider_of(sender.network)

    def _is_reported(self, card: bytes, stance: _Stance) -> bool:
        sketches, details = msgpack.unpackb(card)
        self._sketch = self._sketch or sketch_of(self._regions, self._example.content)
        least = (
            _FAMILIAR_COPY_LIKENESS if self.sender.is_list or stance.familiar else _COPY_LIKENESS
        )
        if not (copies := alike(self._sketch, sketches, least)):
            return False
        reports = msgpack.unpackb(details)
        for place in copies:
            sender, signed, network, expires = reports[place]
            if expires < self._now or (self._sketch == BLANK and sender != self._key):
                continue
            if sender == self._key and self._came_the_same_way(signed, network):
                return True
            # Phishing copies real notices, and friends forward spam.
            signed_original = sender == self._key and self.sender.signed
            if not (stance.trusted or signed_original or self._established):
                return True
        return False

    @cached_property
    def _established(self) -> bool:
        first_seen = self._first_seen(self.sender)
        return first_seen is not None and first_seen < self._now - _ESTABLISHED_AFTER
