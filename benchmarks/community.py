"""A site of simulated users, who get the corpus's mail and move what they find misfiled."""

import random
from collections import defaultdict, deque
from functools import cache
from typing import NamedTuple
from zlib import crc32

import corpora  # noqa: F401

from genremilter.features.envelope import Envelope
from genremilter.features.regions import FEATURE_VERSION
from genremilter.features.vectors import TABLE_BITS
from genremilter.model.arrays import Arrays
from genremilter.model.ensemble import Ensemble
from genremilter.model.lessons import Context, Observation, Witness
from genremilter.model.router import GENRES
from genremilter.personal.layer import REPORTS, reports_card, sender_card
from genremilter.personal.noting import note_of, sighting
from genremilter.personal.overruling import Overruler
from genremilter.personal.sender import sender_of
from genremilter.scoring import Encoder, decide, shipped_router
from genremilter.settings import Settings
from genremilter.store.records import DAY, Evidence, Kind, pack, witness_of
from streams import ENTRIES, POLICY, regions

WARM_START, DELAY, LOOKS = 1000, 200, (0.7, 0.3)
SECONDS_A_MESSAGE = 60 * DAY / len(ENTRIES)


class Delivery(NamedTuple):
    number: int
    user: str
    unwanted: bool
    """By the user's own judgement."""
    moves_to: bool
    """What they do if they look, slips and malice included."""
    look: float


@cache
def examples(router=None):
    encoder = Encoder(router or shipped_router())
    return [encoder.encode(each) for each in regions()]


@cache
def as_delivered(number):
    """The corpus has no envelopes. A list, or a sender of ham, keeps its network; spam does not.

    Only the personal layer is shown it.
    """
    found = regions()[number]
    sender = sender_of(found)
    steady = sender.is_list or not ENTRIES[number].spam
    octets = crc32(f"{sender.address if steady else number}".encode()).to_bytes(4)
    return found | {"envelope": "network:{}.{}.{}".format(*octets)}


class Ours:
    """The daemon's own judge, notes and cards, with the store left out."""

    def __init__(self, layered=True, router=None, without=()):
        self.ensemble = Ensemble(Arrays(), TABLE_BITS, without)
        self._examples, self._layered = examples(router), layered
        self._cards, self._notes, self._overruled = {}, defaultdict(list), set()
        self._judge = Overruler(Settings(), cards=self._cards.get)

    def _add(self, note):
        if not note or note.kind == Kind.LEFT_IN_JUNK:
            return
        self._notes[note.owner + note.sender].append(note)
        self._cards[note.owner + note.sender] = sender_card(self._notes[note.owner + note.sender])
        if note.kind in (Kind.REPORT, Kind.RESCUE):
            self._notes[note.owner].append(note)
            self._cards[note.owner + REPORTS] = reports_card(self._notes[note.owner])

    def warm(self, number, spam):
        self.ensemble.learn(self._examples[number], Observation(Context.LABEL, spam))

    def flags(self, number, user, now):
        example = self._examples[number]
        verdict = shared = decide(self.ensemble, example, self.ensemble.score(example), POLICY)
        if self._layered:
            to = Envelope(recipients=(user,))
            verdict, self.reason, sender = self._judge.overrule(
                shared, as_delivered(number), example, to, now
            )
            seen = sighting(sender, b"", now) if shared.score < 0 and not self.reason else None
            if seen and seen.owner + seen.sender not in self._cards:
                self._add(seen)
            if self.reason and verdict.label == "spam":
                self._overruled.add((number, user))
        return verdict.label == "spam"

    def hear(self, number, user, flagged, spam, now):
        context = Context.JUNK if flagged else Context.INBOX
        if (number, user) in self._overruled:
            if spam:
                return
            context = Context.ASIDE
        witness = Witness(witness_of(user), witness_of(str(number)), int(now // DAY))
        self.ensemble.learn(self._examples[number], Observation(context, spam, False, witness))
        if self._layered:
            genre = GENRES[self._examples[number].genre]
            said = ("replay", "silence" if spam == flagged else "move", genre, context, spam)
            what = (None, FEATURE_VERSION, pack(as_delivered(number)), b"")
            self._add(note_of(Evidence(now, str(number).encode(), user, *said, *what)))


def live(filter_, seed, noise, deliveries):
    """Yield each delivery and whether it was flagged. `deliveries` gives those of a message."""
    chance, order = random.Random(seed), list(range(len(ENTRIES)))
    chance.shuffle(order)
    for number in order[:WARM_START]:
        filter_.warm(number, ENTRIES[number].spam != (chance.random() < noise))
    unread, have_moved = deque(), set()
    for step, number in enumerate(order[WARM_START:]):
        now = step * SECONDS_A_MESSAGE
        for delivery in deliveries(number, chance):
            flagged = filter_.flags(number, delivery.user, now)
            unread.append((step, delivery, flagged))
            yield delivery, flagged
        while unread and unread[0][0] <= step - DELAY:
            _, delivery, flagged = unread.popleft()
            moved = delivery.look < LOOKS[flagged] and delivery.moves_to != flagged
            if moved:
                have_moved.add(delivery.user)
            if delivery.user in have_moved:
                filter_.hear(delivery.number, delivery.user, flagged, flagged != moved, now)


def cost(outcomes):
    """Per 1,000 deliveries, and how many wanted messages were lost."""
    outcomes = list(outcomes)
    lost = sum(flagged and not delivery.unwanted for delivery, flagged in outcomes)
    missed = sum(delivery.unwanted and not flagged for delivery, flagged in outcomes)
    return 1000 * (POLICY.cost_ratio * lost + missed) / len(outcomes), lost
