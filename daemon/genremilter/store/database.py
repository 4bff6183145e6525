"""Open the store, bring its schema up to date, and run transactions.

Whatever goes wrong in the database is raised as a StoreProblem that names the store.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, create_engine, event, inspect
from sqlalchemy.exc import DBAPIError

from genremilter.errors import Problem
from genremilter.store.files import open_private
from genremilter.store.schema import REVISION

_LOCK_WAIT_SECONDS = 120
_PRAGMAS = (
    "page_size = 16384",  # Several scans to a page.
    "auto_vacuum = INCREMENTAL",
    "journal_mode = WAL",
    "synchronous = FULL",  # A command reports evidence as stored only once it is on the disk.
    "secure_delete = FAST",
    f"journal_size_limit = {16 * 1024 * 1024}",
)


class StoreProblem(Problem):
    pass


class NewerSchema(Problem):
    pass


class Database:
    def __init__(self, url: str) -> None:
        self._engine = create_engine(
            url, connect_args={"timeout": _LOCK_WAIT_SECONDS, "isolation_level": None}
        )
        event.listen(self._engine, "connect", _configure)
        self.path = Path(self._engine.url.database or "")
        if not self.path.parent.is_dir():
            raise Problem(f"store: the folder {self.path.parent} does not exist")
        if not self.path.exists():
            os.close(open_private(self.path))  # SQLite gives its other files this one's owner.
        self._migrate()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except DBAPIError as error:
            raise StoreProblem(f"{self.path}: {error.orig}") from None  # The cause quotes mail.
        except sqlite3.Error as error:
            raise StoreProblem(f"{self.path}: {error}") from None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A consistent view, which does not hold up writers."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One writer at a time, so that positions in the log commit in order."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def used_bytes(self) -> int:
        with self.reading() as connection:
            pages, free, size = (
                connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
                for name in ("page_count", "freelist_count", "page_size")
            )
        return int((pages - free) * size)

    def release_free_space(self) -> None:
        with self._transaction("") as connection:
            # Each step of this pragma frees one page, and only a script runs all its steps.
            sqlite: Any = connection.connection.driver_connection
            sqlite.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint;")

    def erase_free_space(self) -> None:
        """Leave no copy of deleted rows in free pages or in the journal."""
        self.release_free_space()
        with self._transaction("") as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def _migrate(self) -> None:
        with self.reading() as connection:
            found = _revision(connection)
        if found == REVISION:
            return
        if int(found) > int(REVISION):
            raise NewerSchema(
                f"{self.path} has schema {found}, from a newer genremilter than this one"
            )
        from alembic import command, config  # Slow to import, and seldom needed.

        with self.writing() as connection:
            alembic = config.Config(attributes={"connection": connection})
            location = str(Path(__file__).with_name("migrations"))
            alembic.set_main_option("script_location", location.replace("%", "%%"))
            command.upgrade(alembic, REVISION)


def _configure(sqlite: Any, _record: object) -> None:
    is_new = sqlite.execute("PRAGMA page_count").fetchone()[0] == 0
    for pragma in _PRAGMAS:
        if is_new or not pragma.startswith("auto_vacuum"):  # That one waits for the write lock.
            sqlite.execute(f"PRAGMA {pragma}")


def _revision(connection: Connection) -> str:
    if not inspect(connection).has_table("alembic_version"):
        return "0"
    return str(connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() or 0)
