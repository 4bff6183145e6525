"""Turn folder events from any source into evidence, each piece once."""

import logging
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from genremilter.feedback.events import Cause, Folder, FolderEvent, Meaning, meaning
from genremilter.feedback.labels import evidence_from, filed_by_us
from genremilter.message.reading import Message, read_message
from genremilter.model.decision import Action
from genremilter.model.lessons import Context
from genremilter.scoring import CurrentModel
from genremilter.settings import Settings
from genremilter.store import blobs, log, placements
from genremilter.store.database import Database
from genremilter.store.placements import MailUser, Placement
from genremilter.store.records import Evidence, Scan
from genremilter.store.scans import find_scan

logger = logging.getLogger(__name__)

PLUGIN = "dovecot"

_EVENTS_PER_TRANSACTION = 200
# An import and a move by APPEND look alike. Of mail that we have never seen, a user's first few
# appends in a day are taken for moves, and the rest for an import.
_UNKNOWN_APPENDS_A_DAY = 10
_DAY = 24 * 60 * 60
_KEPT_FOLDERS = (Folder.INBOX, Folder.OWN, Folder.JUNK)


class Intake:
    """Threads may share one. After a StoreProblem, the same events may be given again."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._model = CurrentModel(settings.state_dir)

    def take(
        self, events: Sequence[FolderEvent], cursors: Mapping[str, bytes] | None = None
    ) -> None:
        """Store events, oldest first, and with the last of them how far their source has come."""
        for start in range(0, len(events) or 1, _EVENTS_PER_TRANSACTION):
            batch = events[start : start + _EVENTS_PER_TRANSACTION]
            messages = [read_message(event.raw) if event.raw else None for event in batch]
            with self._database.writing() as connection:
                for event, message in zip(batch, messages, strict=True):
                    self._take(connection, event, message)
                if start + _EVENTS_PER_TRANSACTION >= len(events):
                    for name, data in (cursors or {}).items():
                        blobs.write_blob(connection, f"cursor {name}", data)

    def cursor(self, name: str) -> bytes | None:
        with self._database.reading() as connection:
            return blobs.read_blob(connection, f"cursor {name}")

    def _take(self, connection: Connection, event: FolderEvent, message: Message | None) -> None:
        name = self._settings.user_of(event.login)
        if not name:
            return
        digest = message.digest() if message else None
        scan = find_scan(connection, message.scan_id if message else event.scan_id, digest)
        known = placements.find_user(connection, name)
        user = _after(known, event)
        if digest := digest or (scan.fingerprint if scan else None):
            before = placements.find_placement(connection, name, digest)
            if before and event.time <= before.time:
                return
            flagged = scan.action != Action.PASS if scan else bool(message and filed_by_us(message))
            was_junk = _was_junk(event, before, flagged)
            said = meaning(event, was_junk) if message and message.fields else None
            if said and event.cause is Cause.APPENDED and not (before or scan):
                user = _after_unknown_append(user, event.time)
                said = said if user.imported <= _UNKNOWN_APPENDS_A_DAY else None
            if (
                said
                and said.spam
                and flagged
                and placements.last_word(connection, name, digest) is None
            ):
                said = None  # A client's rule that obeys our header is no report.
            if said and message:
                log.append(connection, [self._evidence(event, name, message, scan, said)])
                if said.kind == "move" and user.first_move is None:
                    user = user._replace(first_move=event.time)
            junk = event.folder is Folder.JUNK if _lands(event) else was_junk
            waiting = None if said else _still_waiting(event, before, scan, flagged)
            placements.save_placement(
                connection, Placement(name, digest, event.time, event.source, junk, waiting)
            )
        if user != known:
            placements.save_user(connection, user)

    def _evidence(
        self, event: FolderEvent, user: str, message: Message, scan: Scan | None, said: Meaning
    ) -> Evidence:
        context = Context.ASIDE
        if scan and said.kind != "reply" and said.spam == (scan.action == Action.PASS):
            context = Context.INBOX if said.spam else Context.JUNK  # They overruled our filing.
        encoder = self._model.encoder()
        evidence = evidence_from(message, event.raw, said.spam, user, self._settings, encoder)
        return evidence._replace(source=event.source, kind=said.kind, context=context).with_scan(
            scan
        )


def _lands(event: FolderEvent) -> bool:
    """Whether the event puts the message in a folder that tells Junk from not Junk."""
    return event.folder in _KEPT_FOLDERS and event.cause not in (Cause.FLAGGED, Cause.GONE)


def _was_junk(event: FolderEvent, before: Placement | None, flagged: bool) -> bool:
    """Without a known origin, the message is where we last saw it or else where we sent it."""
    origin = event.folder if event.cause in (Cause.FLAGGED, Cause.GONE) else event.origin
    if origin in _KEPT_FOLDERS:
        return origin is Folder.JUNK
    if event.folder is Folder.JUNK and origin is not None:
        return False
    return before.junk if before else flagged


def _still_waiting(
    event: FolderEvent, before: Placement | None, scan: Scan | None, flagged: bool
) -> str | None:
    """The scan's id, if the message still lies untouched where its verdict belongs."""
    discarded = event.cause is Cause.GONE or "\\deleted" in event.flags
    misplaced = event.folder not in (
        (Folder.JUNK,) if flagged else (Folder.INBOX, Folder.OWN, Folder.ARCHIVE)
    )
    if scan is None or discarded or misplaced:
        return None
    return before.scan_id if before else scan.id


def _after(user: MailUser, event: FolderEvent) -> MailUser:
    if event.source == PLUGIN and user.plugin_since is None:
        user = user._replace(plugin_since=event.time)
    if event.cause in (Cause.ARRIVED, Cause.GONE):  # Servers do these on their own.
        return user
    return user._replace(last_active=max(user.last_active, event.time))


def _after_unknown_append(user: MailUser, time: float) -> MailUser:
    if time > user.import_start + _DAY:
        return user._replace(import_start=time, imported=1)
    return user._replace(imported=user.imported + 1)
