"""The cards, in a small SQLite file beside the model. It is derived from the store's notes.

Readers never wait for its writer, and hold no card in memory, so users cost a worker nothing.
"""

import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from genremilter.store.files import open_private
from genremilter.store.snapshots import inode_of

CARD_FILE = "cards.sqlite"

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
PRAGMA journal_size_limit = 4000000;
CREATE TABLE IF NOT EXISTS cards (key BLOB UNIQUE NOT NULL, expires REAL NOT NULL, card BLOB);
CREATE INDEX IF NOT EXISTS cards_by_expiry ON cards (expires);
CREATE TABLE IF NOT EXISTS followed (history TEXT, serial INTEGER);
"""
_FIND = "SELECT card FROM cards WHERE key = ?"
_READING_PATIENCE_SECONDS = 0.1  # Only a recovery after a crash locks readers out.
_WRITING_PATIENCE_SECONDS = 120
_RECHECK_SECONDS = 0.5


def open_for_writing(path: Path) -> sqlite3.Connection:
    if not path.exists():  # Closing a descriptor would drop this process's locks on the file.
        os.close(open_private(path))
    connection = sqlite3.connect(path, timeout=_WRITING_PATIENCE_SECONDS, isolation_level=None)
    try:
        connection.executescript(_SCHEMA)
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def discard(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


class CardReader:
    """Opens the file when first asked, so it may be made before a fork. Raises sqlite3.Error."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / CARD_FILE
        self._cursor: sqlite3.Cursor | None = None
        self._inode = 0
        self._checked = 0.0

    def __call__(self, key: bytes) -> bytes | None:
        if self._cursor is None or time.monotonic() > self._checked + _RECHECK_SECONDS:
            self._follow_file()
        if self._cursor is None:
            return None
        found = self._cursor.execute(_FIND, (bytearray(key),)).fetchall()  # Bytes bind more slowly.
        return found[0][0] if found else None

    def _follow_file(self) -> None:
        self._checked = time.monotonic()
        if (inode := inode_of(self._path)) == self._inode:
            return
        if self._cursor:
            with suppress(sqlite3.Error):
                self._cursor.connection.close()
        self._cursor, self._inode = None, 0
        if inode:
            location = f"{self._path.absolute().as_uri()}?mode=rw"
            connection = sqlite3.connect(location, timeout=_READING_PATIENCE_SECONDS, uri=True)
            if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'cards'").fetchall():
                self._cursor, self._inode = connection.cursor(), inode
