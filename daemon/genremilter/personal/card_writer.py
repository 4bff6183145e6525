"""Keep the card file in step with the store's notes. Any number of processes may do so."""

import logging
import sqlite3
import time
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from sqlalchemy import Connection

from genremilter.errors import Problem
from genremilter.personal.card_file import CARD_FILE, discard, open_for_writing
from genremilter.personal.layer import REPORTS, reports_card, sender_card
from genremilter.store import log, notes
from genremilter.store.database import Database
from genremilter.store.records import Kind, Note
from genremilter.store.snapshots import inode_of

logger = logging.getLogger(__name__)

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_EXPLICIT = (Kind.REPORT, Kind.RESCUE)

_Row = tuple[bytes, float, bytes | None]


class CardWriter:
    """It belongs to one thread."""

    def __init__(self, state_dir: Path, database: Database) -> None:
        self._path = state_dir / CARD_FILE
        self._database = database
        self._file: sqlite3.Connection | None = None
        self._inode = 0

    def catch_up(self) -> None:
        try:
            try:
                self._catch_up()
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode & 0xFF not in _DAMAGE:
                    raise
                logger.error("%s is damaged (%s); rebuilding it from the store", self._path, error)
                self.close()
                discard(self._path)
                self._catch_up()
        except sqlite3.Error as error:
            self.close()
            raise Problem(f"{self._path}: {error}") from error

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _catch_up(self) -> None:
        if self._file is None or inode_of(self._path) != self._inode:
            self.close()
            if not self._path.exists():
                discard(self._path)  # A journal that outlived its file would spoil the next.
            self._file, self._inode = open_for_writing(self._path), inode_of(self._path)
        file = self._file
        file.execute("BEGIN IMMEDIATE")  # Before the store is read, or an older view could win.
        with file, self._database.reading() as connection:
            head = log.read_head(connection)
            history, serial = file.execute("SELECT * FROM followed").fetchone() or ("", 0)
            file.execute("DELETE FROM cards WHERE expires < ?", (time.time(),))
            if (history, serial) == (head.history, head.last_note):
                return
            if history == head.history and serial < head.last_note:
                changed = notes.beside_newer(connection, serial)
            else:
                file.execute("DELETE FROM cards")  # This reads all pages, so damage shows.
                changed, serial = notes.in_order(connection), 0
            rows = _cards(connection, changed, notes.newer_owners(connection, serial, _EXPLICIT))
            file.executemany("REPLACE INTO cards VALUES (?, ?, ?)", rows)
            file.execute("DELETE FROM followed")
            file.execute("INSERT INTO followed VALUES (?, ?)", (head.history, head.last_note))


def _cards(connection: Connection, changed: Iterable[Note], owners: list[bytes]) -> Iterator[_Row]:
    for (owner, sender), group in groupby(changed, attrgetter("owner", "sender")):
        found = [note for note in group if note.kind != Kind.LEFT_IN_JUNK]
        if found:
            yield owner + sender, max(note.expires for note in found), sender_card(found)
    for owner in owners:
        found = notes.of_owner(connection, owner, _EXPLICIT)
        yield owner + REPORTS, max(note.expires for note in found), reports_card(found)
