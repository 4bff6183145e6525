"""What a host keeps on its own disk while a shared store is away, to hand over later, once.

Each parcel has a number. The store notes the last that it took, in the same transaction.
"""

import os
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgpack

from genremilter.errors import Problem
from genremilter.feedback.recording import record_labels
from genremilter.store import blobs, log
from genremilter.store.database import Database
from genremilter.store.files import open_private
from genremilter.store.notes import add_notes
from genremilter.store.records import Evidence, Note, Scan, pack
from genremilter.store.scans import unknown_scans
from genremilter.store.schema import scans

OUTBOX_FILE = "outbox.sqlite"
ROOM_FOR_SCANS = 1000 * 1000 * 1000
"""In bytes. Evidence and notes are kept beyond it."""

_EVIDENCE_PER_PARCEL = 200
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS parcels (number INTEGER PRIMARY KEY AUTOINCREMENT, contents BLOB);
CREATE TABLE IF NOT EXISTS outbox AS SELECT '{name}' AS name;
"""


class Parcel(NamedTuple):
    scans: Sequence[Scan] = ()
    notes: Sequence[Note] = ()
    evidence: Sequence[Evidence] = ()


class Outbox:
    """Threads and processes may share one."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / OUTBOX_FILE

    def keep_scans(self, new: Sequence[Scan], notes: Sequence[Note]) -> int:
        """Returns how many scans found no room."""
        is_full = self._path.exists() and self._path.stat().st_size > ROOM_FOR_SCANS
        if notes or not is_full:
            self._keep([Parcel(() if is_full else new, notes)])
        return len(new) * is_full

    def keep_evidence(self, items: Iterable[Evidence]) -> None:
        """All or none."""
        remaining = iter(items)
        batches = iter(lambda: [*islice(remaining, _EVIDENCE_PER_PARCEL)], [])
        self._keep(Parcel(evidence=batch) for batch in batches)

    def hand_over(self, database: Database) -> None:
        has_trained = False
        while self._path.exists():
            with self._opened() as file:
                query = "SELECT name, number, contents FROM outbox, parcels ORDER BY number LIMIT 1"
                found = file.execute(query).fetchone()
            if not found:
                break
            name, number, contents = found
            has_trained |= _deliver(database, f"cursor outbox {name}", number, contents)
            with self._opened() as file:
                file.execute("DELETE FROM parcels WHERE number = ?", (number,))
        if has_trained:
            with database.writing() as connection:
                log.mix_training(connection)

    def _keep(self, parcels: Iterable[Parcel]) -> None:
        if not self._path.exists():
            os.close(open_private(self._path))
        with self._opened() as file:
            rows = ((pack(parcel),) for parcel in parcels)
            file.executemany("INSERT INTO parcels (contents) VALUES (?)", rows)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=120)) as file, file:
                if not file.execute("SELECT 1 FROM sqlite_master WHERE name = 'outbox'").fetchall():
                    file.executescript(_SCHEMA.format(name=secrets.token_hex(8)))
                yield file
        except sqlite3.Error as error:
            raise Problem(f"{self._path}: {error}") from error


def _deliver(database: Database, cursor: str, number: int, contents: bytes) -> bool:
    """Returns whether the parcel held evidence."""
    kept_scans, notes, evidence = msgpack.unpackb(contents)
    with database.writing() as connection:
        if number > int(blobs.read_blob(connection, cursor) or 0):
            # A commit whose answer was lost may have stored some of them.
            news = unknown_scans(connection, [Scan(*row) for row in kept_scans])
            database.insert(connection, scans, news)
            add_notes(connection, [Note(*row) for row in notes])
            record_labels(connection, (Evidence(*row) for row in evidence))
            blobs.write_blob(connection, cursor, str(number).encode())
    return bool(evidence)
