"""Turn folder events from any source into evidence, each piece once."""

import logging
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from genremilter.errors import Problem
from genremilter.features.regions import extract_regions
from genremilter.feedback.events import Cause, Folder, FolderEvent, Meaning, meaning
from genremilter.feedback.labels import evidence_from, filed_by_us
from genremilter.feedback.recording import record
from genremilter.message.reading import Message, read_message
from genremilter.model.lessons import Context
from genremilter.scoring import CurrentModel
from genremilter.settings import LONGEST_USER, Settings
from genremilter.store import blobs, placements
from genremilter.store.database import Database
from genremilter.store.placements import MailUser, Placement
from genremilter.store.records import DAY, KEPT_MESSAGE_BYTES, Evidence, Scan, unpack_regions
from genremilter.store.scans import find_scan

logger = logging.getLogger(__name__)

PLUGIN = "dovecot"

EVENTS_PER_TRANSACTION = 200
# An import and a move by APPEND look alike. Of mail that we have never seen, a user's first few
# appends in a day are taken for moves, and the rest for an import.
_UNKNOWN_APPENDS_A_DAY = 10
_KEPT_FOLDERS = (Folder.INBOX, Folder.OWN, Folder.JUNK)
_REGIONS_AT_THE_START = ("subject", "from-local", "from-domain")
_TEXT_AT_THE_START = 1000
_ENDS_SILENCE = frozenset({"\\deleted", "\\answered", "\\flagged"})


class Intake:
    """Threads may share one. After a StoreProblem, the same events may be given again."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._model = CurrentModel(settings.state_dir)

    def take(
        self,
        events: Sequence[FolderEvent],
        cursors: Mapping[str, bytes] | None = None,
        expected: Mapping[str, bytes | None] | None = None,
    ) -> None:
        """Store events, oldest first, and with the last of them how far their source has come.

        Raises a Problem if a cursor is not as `expected`: another host has taken over the source.
        """
        for start in range(0, len(events) or 1, EVENTS_PER_TRANSACTION):
            batch = events[start : start + EVENTS_PER_TRANSACTION]
            # Every source is cut to one length, so that all give a long message one digest.
            starts = (event.raw[:KEPT_MESSAGE_BYTES] for event in batch)
            messages = [read_message(raw) if raw else None for raw in starts]
            with self._database.writing() as connection:
                for name, data in (expected or {}).items():
                    if blobs.read_blob(connection, f"cursor {name}") != data:
                        raise Problem("another host has read it meanwhile")
                for event, message in zip(batch, messages, strict=True):
                    self._take(connection, event, message)
                if start + EVENTS_PER_TRANSACTION >= len(events):
                    for name, data in (cursors or {}).items():
                        blobs.write_blob(connection, f"cursor {name}", data)

    def cursor(self, name: str) -> bytes | None:
        with self._database.reading() as connection:
            return blobs.read_blob(connection, f"cursor {name}")

    def _take(self, connection: Connection, event: FolderEvent, message: Message | None) -> None:
        name = self._settings.user_of(event.login)
        if not 0 < len(name) <= LONGEST_USER:
            return
        known = placements.find_user(connection, name)
        user = self._place(connection, event, message, _after(known, event))
        if user != known:
            placements.save_user(connection, user)

    def _place(
        self, connection: Connection, event: FolderEvent, message: Message | None, user: MailUser
    ) -> MailUser:
        """Record where the message is and what the user said by it. Returns the user after that."""
        scan = _scan_of(connection, event, message)
        digest = scan.fingerprint if scan else message.digest() if message else None
        if digest is None:
            return user
        before = placements.find_placement(connection, user.user, digest)
        judged = placements.last_word(connection, user.user, digest) is not None
        # Another source may have been quicker to see the message arrive, without knowing why.
        if before and event.time <= before.time and (judged or event.source == before.source):
            return user
        flagged = scan.filed_in_junk if scan else bool(message and filed_by_us(message))
        was_junk = _was_junk(event, before, flagged)
        said = meaning(event, was_junk) if message and message.fields else None
        if said and said.spam and flagged and not judged:
            said = None  # A client's rule that obeys our header is no report.
        if said and event.cause is Cause.APPENDED and not (before or scan):
            user = _after_unknown_append(user, event.time)
            said = said if user.imported <= _UNKNOWN_APPENDS_A_DAY else None
        if said and message:
            evidence = self._evidence(event, user.user, message, scan, said)
            record(connection, [evidence._replace(digest=digest)])
            if said.kind == "move" and user.first_move is None:
                user = user._replace(first_move=event.time)
        junk = event.folder is Folder.JUNK if _lands(event) else was_junk
        waiting = None if said else _still_waiting(event, before, scan, flagged)
        time = max(event.time, before.time) if before else event.time
        placements.save_placement(
            connection, Placement(user.user, digest, time, event.source, junk, waiting)
        )
        return user

    def _evidence(
        self, event: FolderEvent, user: str, message: Message, scan: Scan | None, said: Meaning
    ) -> Evidence:
        context = Context.ASIDE
        if (
            scan
            and scan.tests_the_model
            and said.kind != "reply"
            and said.spam != scan.filed_in_junk
        ):
            context = Context.INBOX if said.spam else Context.JUNK  # They overruled our filing.
        encoder = self._model.encoder()
        evidence = evidence_from(message, event.raw, said.spam, user, self._settings, encoder)
        return evidence._replace(source=event.source, kind=said.kind, context=context).with_scan(
            scan
        )


def _scan_of(connection: Connection, event: FolderEvent, message: Message | None) -> Scan | None:
    """An id can be forged, so a scan that may be learned from has to match the message."""
    scan = find_scan(connection, message.scan_id if message else event.scan_id, None)
    if scan is None or message is None or scan.fingerprint == message.digest():
        return scan
    if len(event.raw) < KEPT_MESSAGE_BYTES:
        return None
    # The fingerprint covers parts that were cut off, so compare how the message begins.
    ours, scanned = extract_regions(message), unpack_regions(scan.regions)
    same_header = all(ours.get(name) == scanned.get(name) for name in _REGIONS_AT_THE_START)
    same_text = scanned.get("text", "").startswith(ours["text"][:_TEXT_AT_THE_START])
    return scan if same_header and same_text else None


def _discards(event: FolderEvent) -> bool:
    return event.cause is Cause.GONE or "\\deleted" in event.flags


def _lands(event: FolderEvent) -> bool:
    """Whether the event puts the message in a folder that tells Junk from not Junk."""
    return event.folder in _KEPT_FOLDERS and event.cause not in (Cause.FLAGGED, Cause.GONE)


def _was_junk(event: FolderEvent, before: Placement | None, flagged: bool) -> bool:
    """Without a known origin, the message is where we last saw it or else where we sent it."""
    if before and _discards(event) and not _lands(event):
        return before.junk  # What goes may be the copy that a move left behind.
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
    touched = event.cause is Cause.GONE or not event.flags.isdisjoint(_ENDS_SILENCE)
    misplaced = event.folder not in (
        (Folder.JUNK,) if flagged else (Folder.INBOX, Folder.OWN, Folder.ARCHIVE)
    )
    if scan is None or not scan.tests_the_model or touched or misplaced:
        return None
    return before.scan_id if before else scan.id


def _after(user: MailUser, event: FolderEvent) -> MailUser:
    if event.source == PLUGIN and user.plugin_since is None:
        user = user._replace(plugin_since=event.time)
    if event.cause in (Cause.ARRIVED, Cause.GONE):  # Servers do these on their own.
        return user
    return user._replace(last_active=max(user.last_active, event.time))


def _after_unknown_append(user: MailUser, time: float) -> MailUser:
    if time > user.import_start + DAY:
        return user._replace(import_start=time, imported=1)
    return user._replace(imported=user.imported + 1)
