"""Work out what the user did between two looks. It does no I/O.

IMAP reports no moves: a message leaves one folder, and one with a new UID turns up in another.
Where a move and a delivery cannot be told apart, it is taken for a delivery, which is no evidence.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from genremilter.feedback.events import Cause, Folder
from genremilter.feedback.imap.folders import TRACKED_MESSAGES, Reading
from genremilter.feedback.imap.ledger import Departure, LooseEnds
from genremilter.feedback.imap.mailbox import Summary

# How far the server's clock may be from ours, and how long a client may take over a move.
_SLACK_SECONDS = 10 * 60


class Place(NamedTuple):
    name: str
    kind: Folder
    uid: int
    message: Summary


class Change(NamedTuple):
    cause: Cause
    place: Place
    origin: Folder | None = None
    flags: frozenset[str] = frozenset()
    """Those newly set."""


def find_changes(
    readings: Mapping[str, Reading], loose_ends: LooseEnds, last_look: float, now: float
) -> tuple[list[Change], LooseEnds]:
    """`readings` include the unchanged folders from which a message may have been copied."""
    changes = list(_flag_changes(readings))
    departed = list(_departed(readings))
    arrived = list(_arrived(readings))
    copies = _copies(readings, {place.message.identity for place in departed + arrived})
    left = {departure.message.identity: departure for departure in loose_ends.departures}
    left |= {
        place.message.identity: Departure(place.kind, place.message, now) for place in departed
    }

    strangers, turned_up = [], set()
    for place in arrived:
        identity = place.message.identity
        if source := left.get(identity) or _original(place, copies[identity], readings, now):
            newly_set = place.message.flags - source.message.flags
            changes.append(Change(Cause.MOVED, place, source.folder, newly_set))
            turned_up.add(identity)
        else:
            strangers.append(place)
    for place in departed:
        if (identity := place.message.identity) in turned_up:
            continue
        if copy := _successor(place, copies[identity], now):
            changes.append(Change(Cause.MOVED, copy, place.kind))
        if copies[identity]:
            turned_up.add(identity)
        else:
            changes.append(Change(Cause.GONE, place))

    newly_unseen: Counter[Folder] = Counter()
    for reading in readings.values():
        newly_unseen[reading.kind] += reading.unseen
    unseen = newly_unseen + Counter(loose_ends.unseen)
    changes += _explain_strangers(strangers, unseen, last_look - _SLACK_SECONDS)
    missing = [
        departure
        for identity, departure in left.items()
        if identity not in turned_up and departure.time > now - _SLACK_SECONDS
    ]
    return changes, LooseEnds(missing[-TRACKED_MESSAGES:], dict(unseen & newly_unseen))


def _flag_changes(readings: Mapping[str, Reading]) -> Iterator[Change]:
    for name, reading in readings.items():
        for uid, message in reading.after.items():
            if newly_set := message.flags - reading.before.get(uid, message).flags:
                yield Change(
                    Cause.FLAGGED, Place(name, reading.kind, uid, message), None, newly_set
                )


def _departed(readings: Mapping[str, Reading]) -> Iterator[Place]:
    """Some clients mark the original as deleted, and expunge it days later."""
    for name, reading in readings.items():
        for uid, message in reading.before.items():
            if not message.deleted and (uid not in reading.after or reading.after[uid].deleted):
                yield Place(name, reading.kind, uid, message)


def _arrived(readings: Mapping[str, Reading]) -> Iterator[Place]:
    for name, reading in readings.items():
        for uid, message in reading.after.items():
            if uid not in reading.before and not message.deleted:
                yield Place(name, reading.kind, uid, message)


def _copies(readings: Mapping[str, Reading], identities: set[str]) -> dict[str, list[Place]]:
    copies = defaultdict(list)
    for name, reading in readings.items():
        for uid, message in reading.after.items():
            if message.identity in identities:
                copies[message.identity].append(Place(name, reading.kind, uid, message))
    for places in copies.values():  # A deleted one shows an origin only if it is new to us.
        places[:] = [
            place
            for place in places
            if not (place.message.deleted and place.uid in readings[place.name].before)
        ]
    return copies


def _original(
    arrival: Place, copies: Iterable[Place], readings: Mapping[str, Reading], now: float
) -> Departure | None:
    """What it was copied from. One with another date may be a second delivery, until it goes."""
    for other in copies:
        was_there = other.uid in readings[other.name].before
        copied = was_there and other.message.date == arrival.message.date
        if other.name != arrival.name and (copied or other.message.deleted):
            return Departure(other.kind, other.message, now)
    return None


def _successor(departure: Place, copies: Iterable[Place], now: float) -> Place | None:
    """The copy that a client made just before it deleted this one."""
    for other in copies:
        # Of two that came together, deleting the one in Junk is no rescue.
        later = other.message.date + (other.kind is Folder.JUNK) > departure.message.date
        recent = other.message.date > now - _SLACK_SECONDS
        if other.name != departure.name and later and recent and not other.message.deleted:
            return other
    return None


def _explain_strangers(
    strangers: list[Place], unseen: Counter[Folder], oldest_delivery: float
) -> Iterator[Change]:
    """Match messages that we never saw arrive with those that we never saw leave, by number.

    It uses up `unseen`. With too few departures for all who may have moved, none did.
    """

    def is_old(place: Place) -> bool:
        return place.message.date < oldest_delivery

    kept = (Folder.INBOX, Folder.OWN)
    rescued = [p for p in strangers if p.kind in kept and (p.message.tagged or is_old(p))]
    junked = [p for p in strangers if p.kind is Folder.JUNK and not p.message.tagged]
    # Mail that turned up in other folders explains departures just as well, and goes first.
    for place in strangers:
        if place.kind not in (Folder.INBOX, Folder.JUNK) and not place.message.tagged:
            unseen[Folder.INBOX] -= 1
        elif place.kind in (Folder.TRASH, Folder.ARCHIVE):
            unseen[Folder.JUNK] -= 1
    origins = {}
    for places, sources in ((rescued, [Folder.JUNK]), (junked, [*kept, Folder.ARCHIVE])):
        if source := next((kind for kind in sources if unseen[kind] >= len(places)), None):
            unseen[source] -= len(places)
            origins.update(dict.fromkeys(places, source))
    for place in strangers:
        if place in origins:
            yield Change(Cause.MOVED, place, origins[place])
        else:
            yield Change(Cause.APPENDED if is_old(place) else Cause.ARRIVED, place)
