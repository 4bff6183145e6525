"""The notes that evidence, outgoing mail and incoming ham give."""

from collections.abc import Iterable

from genremilter.features.regions import FEATURE_VERSION
from genremilter.personal.sender import Sender, is_threaded, key_of, sender_of
from genremilter.personal.sketches import sketch_of
from genremilter.store.records import ADMIN, DAY, SITE, Evidence, Kind, Note, unpack_regions

_LIFETIMES = {
    Kind.REPORT: 90 * DAY,
    Kind.KEPT: 90 * DAY,
    Kind.LEFT_IN_JUNK: 30 * DAY,
    Kind.RESCUE: 365 * DAY,
    Kind.WROTE: 365 * DAY,
    Kind.SEEN: 365 * DAY,
}
# A sighting is noted once in such a period, so that it stays alive at little cost.
_SEEN_PERIOD = 60 * DAY


def _note(owner: bytes, sender: Sender, key: bytes, kind: Kind, time: float) -> Note:
    way = (sender.is_list, sender.signed, sender.network)
    return Note(owner, sender.key, key, kind, time, time + _LIFETIMES[kind], *way)


def note_of(evidence: Evidence) -> Note | None:
    if evidence.is_import or evidence.feature_version != FEATURE_VERSION:
        return None
    if evidence.user == ADMIN and (evidence.spam or not evidence.scan_id):
        return None
    regions = unpack_regions(evidence.regions)
    sender = sender_of(regions)
    if evidence.user == ADMIN:  # Their word stands for a signature.
        return sighting(sender._replace(signed=True), evidence.digest, evidence.time)
    silent = evidence.kind == "silence"
    kind = ((Kind.RESCUE, Kind.REPORT), (Kind.KEPT, Kind.LEFT_IN_JUNK))[silent][evidence.spam]
    note = _note(key_of(evidence.user), sender, evidence.digest, kind, evidence.time)
    sketch = b"" if silent else sketch_of(regions)
    return note._replace(
        digest=evidence.digest, genre=evidence.genre, threaded=is_threaded(regions), sketch=sketch
    )


def correspondents(user: str, addresses: Iterable[str], time: float) -> list[Note]:
    senders = (Sender(address.lower(), False, False, "") for address in addresses)
    return [_note(key_of(user), sender, b"", Kind.WROTE, time) for sender in senders]


def sighting(sender: Sender, digest: bytes, time: float) -> Note | None:
    """That ham came from a sender by a network. The store decides whether to believe it."""
    if not (sender.address and sender.network):
        return None
    key = f"{sender.network} {int(time // _SEEN_PERIOD)}".encode()
    return _note(SITE, sender, key, Kind.SEEN, time)._replace(digest=digest)
