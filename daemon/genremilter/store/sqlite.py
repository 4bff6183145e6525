"""The store in a SQLite file, for one host."""

import os
import sqlite3
from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, create_engine, event

from genremilter.errors import Problem
from genremilter.store.backend import Access, Leases, Row, StoreProblem
from genremilter.store.files import open_private

_LOCK_WAIT_SECONDS = 120
_PRAGMAS = (
    "page_size = 16384",  # Several scans to a page.
    "auto_vacuum = INCREMENTAL",
    "journal_mode = WAL",
    "synchronous = FULL",  # A command reports evidence as stored only once it is on the disk.
    "secure_delete = FAST",
    f"journal_size_limit = {16 * 1024 * 1024}",
)


class _AllOurs:
    def want(self, names: Collection[str]) -> None:
        """No other host can want them."""

    def holds(self, name: str) -> bool:
        return True

    def close(self) -> None:
        """Nothing was taken."""


class SQLite:
    is_shared = False
    driver_error: type[Exception] = sqlite3.Error

    def __init__(self, url: str) -> None:
        self.engine = create_engine(
            url, connect_args={"timeout": _LOCK_WAIT_SECONDS, "isolation_level": None}
        )
        event.listen(self.engine, "connect", _configure)
        path = Path(self.engine.url.database or "")
        self.name = str(path)
        if not path.parent.is_dir():
            raise Problem(f"store: the folder {path.parent} does not exist")
        if not path.exists():
            os.close(open_private(path))  # SQLite gives its other files this one's owner.

    def begin(self, connection: Connection, access: Access) -> None:
        connection.exec_driver_sql("BEGIN" if access is Access.READ else "BEGIN IMMEDIATE")

    def problem(self, error: BaseException | None) -> StoreProblem:
        return StoreProblem(f"{self.name}: {error}")

    def insert(self, connection: Connection, table: Table, rows: Sequence[Row]) -> None:
        statement = table.insert().compile(self.engine)
        connection.connection.cursor().executemany(str(statement), rows)

    def leases(self) -> Leases:
        return _AllOurs()

    def used_bytes(self, connection: Connection, exactly: bool) -> int:
        pages, free, size = (
            connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
            for name in ("page_count", "freelist_count", "page_size")
        )
        return int((pages - free) * size)

    def release_free_space(self, erase: bool) -> None:
        with closing(self.engine.raw_connection()) as pooled:
            # Each step of this pragma frees one page, and only a script runs all its steps.
            sqlite: Any = pooled.driver_connection
            mode = "TRUNCATE" if erase else "PASSIVE"
            sqlite.executescript(f"PRAGMA incremental_vacuum; PRAGMA wal_checkpoint({mode});")


def _configure(sqlite: Any, _record: object) -> None:
    is_new = sqlite.execute("PRAGMA page_count").fetchone()[0] == 0
    for pragma in _PRAGMAS:
        if is_new or not pragma.startswith("auto_vacuum"):  # That one waits for the write lock.
            sqlite.execute(f"PRAGMA {pragma}")
