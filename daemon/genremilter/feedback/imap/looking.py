"""One look at an account: read the folders that changed, and store what happened in them."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from genremilter.feedback.events import Cause, Folder, FolderEvent, meaning
from genremilter.feedback.imap.changes import Change, find_changes
from genremilter.feedback.imap.folders import Reading, read_afresh, read_changes, tracked
from genremilter.feedback.imap.ledger import Ledger
from genremilter.feedback.imap.mailbox import Mailbox, Status

SOURCE = "imap"

_EVENTS_AT_ONCE = 100  # Each may hold a message.
_TICK_SECONDS = 1e-6
_SCAN_LAG_SECONDS = 0.5  # A delivery can overtake its scan, which is stored in a batch.


class Look:
    def __init__(self, mailbox: Mailbox, ledger: Ledger, login: str) -> None:
        self._mailbox, self._ledger, self._login = mailbox, ledger, login
        self._time = max(time.time(), ledger.looked_at)
        self._readings: dict[str, Reading] = {}
        self.folders = mailbox.folders()
        self.unreadable: list[str] = []

    def take(self, suspects: Collection[Folder]) -> None:
        """`suspects` are read whatever their status, if that cannot show a change of flags."""
        ledger = self._ledger
        # Junk first: whatever has moved there has then left its folder by the time we read that.
        for name in sorted(self.folders, key=lambda name: self.folders[name] is not Folder.JUNK):
            self._read(name, self.folders[name] in suspects)
        statuses = {name: ledger.statuses[name] for name in ledger.statuses.keys() & self.folders}
        statuses |= {name: reading.status for name, reading in self._readings.items()}
        changed = {
            name: tracked(reading.after)
            for name, reading in self._readings.items()
            if reading.after != reading.before or reading.status != ledger.statuses.get(name)
        }
        if changed:
            self._recall_unchanged()
        changes, loose_ends = find_changes(
            self._readings, ledger.loose_ends, ledger.looked_at, self._time
        )
        if any(cause is Cause.ARRIVED and place.message.scan_id for cause, place, *_ in changes):
            time.sleep(_SCAN_LAG_SECONDS)
        events: list[FolderEvent] = []
        for start in range(0, len(changes), _EVENTS_AT_ONCE):
            if events:
                ledger.record(events)
            events = list(self._events(changes[start : start + _EVENTS_AT_ONCE]))
        ledger.advance(self._time, statuses, changed, loose_ends, events)

    def _read(self, name: str, suspect: bool) -> None:
        mailbox, ledger, kind = self._mailbox, self._ledger, self.folders[name]
        mailbox.close()  # RFC 3501 6.3.10: the status of the open folder may be stale.
        status, old = mailbox.status(name), ledger.statuses.get(name)
        if status is None:
            self.unreadable.append(name)
        elif old:
            if status != old or (suspect and not status.modseq):
                self._readings[name] = read_changes(mailbox, name, kind, old, ledger.contents(name))
        elif ledger.statuses and ledger.statuses.keys() <= self.folders.keys():
            # A new folder may have been made for a move. If another has gone, it is a renaming.
            empty = Status(status.validity, 1, 0, 0)
            self._readings[name] = read_changes(mailbox, name, kind, empty, {})._replace(unseen=0)
        else:
            self._readings[name] = read_afresh(mailbox, name, kind)

    def _recall_unchanged(self) -> None:
        """Add the folders that may hold the other copy of a message that came or went."""
        everywhere = any(
            reading.kind is Folder.JUNK and reading.after != reading.before
            for reading in self._readings.values()
        )
        for name, kind in self.folders.items():
            status = self._ledger.statuses.get(name)
            wanted = everywhere or kind in (Folder.INBOX, Folder.JUNK)
            if status and wanted and name not in self._readings:
                contents = self._ledger.contents(name)
                self._readings[name] = Reading(kind, status, contents, contents)

    def _events(self, changes: Sequence[Change]) -> Iterator[FolderEvent]:
        drafts = [(change.place, event) for change in changes for event in self._drafts(change)]
        wanted = defaultdict(set)
        for place, event in drafts:
            if _needs_message(event):
                wanted[place.name].add(place.uid)
        bodies: dict[tuple[str, int], bytes] = {}
        for name, uids in wanted.items():
            if self._mailbox.open(name).validity == self._readings[name].status.validity:
                bodies |= {(name, uid): raw for uid, raw in self._mailbox.bodies(sorted(uids))}
        for place, event in drafts:
            self._time += _TICK_SECONDS
            yield event._replace(time=self._time, raw=bodies.get((place.name, place.uid), b""))

    def _drafts(self, change: Change) -> Iterator[FolderEvent]:
        cause, (_, kind, _, message), origin, flags = change
        event = FolderEvent(
            SOURCE, self._login, 0, cause, kind, b"", origin, flags, message.scan_id
        )
        if cause is Cause.MOVED and flags and not meaning(event, origin is Folder.JUNK):
            # Flagged and then filed away. A move that has a meaning is the last word anyway.
            yield event._replace(cause=Cause.FLAGGED, folder=origin or kind, origin=None)
        if message.scan_id or cause not in (Cause.ARRIVED, Cause.GONE):
            yield event


def _needs_message(event: FolderEvent) -> bool:
    """Whether it may be evidence, or a later event may need to know that this one was in Junk."""
    if event.origin in (Folder.INBOX, Folder.OWN):
        return bool(meaning(event, was_junk=False))
    if event.cause is Cause.APPENDED and event.folder is not Folder.JUNK and not event.scan_id:
        return False  # An import, which is not worth downloading.
    return event.origin is Folder.JUNK or any(meaning(event, junk) for junk in (False, True))
