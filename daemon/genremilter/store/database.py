"""Open the store, bring its schema up to date, and run transactions, on SQLite or PostgreSQL.

Whatever goes wrong in the database is raised as a StoreProblem that names the store.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from sqlalchemy import Connection, Table, inspect
from sqlalchemy.exc import DBAPIError, TimeoutError

from genremilter.store.backend import Access, Backend, Leases, NewerSchema, Row, StoreAway
from genremilter.store.schema import REVISION
from genremilter.store.sqlite import SQLite


class Database:
    def __init__(self, url: str) -> None:
        self._backend: Backend
        if url.startswith("sqlite:"):
            self._backend = SQLite(url)
        else:
            from genremilter.store.postgresql import PostgreSQL  # Its driver is an extra.

            self._backend = PostgreSQL(url)
        self.name, self.is_shared = self._backend.name, self._backend.is_shared
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._backend.engine.dispose()

    def reading(self) -> AbstractContextManager[Connection]:
        """A consistent view, which does not hold up writers."""
        return self._transaction(Access.READ)

    def writing(self, slowly: bool = False) -> AbstractContextManager[Connection]:
        """One writer at a time on all hosts, so that positions in the log commit in order.

        A writer who falls silent is cut off, unless they said that they would work `slowly`.
        """
        return self._transaction(Access.WRITE_SLOWLY if slowly else Access.WRITE)

    def handling_scans(self) -> AbstractContextManager[Connection]:
        """For adding and dropping scans, which need no order and need not wait for the disk."""
        return self._transaction(Access.SCANS)

    def insert(self, connection: Connection, table: Table, rows: Sequence[Row]) -> None:
        """Many rows, each with all columns in order, by the driver's quickest way."""
        if rows:
            self._backend.insert(connection, table, rows)

    def leases(self) -> Leases:
        return self._backend.leases()

    def used_bytes(self, exactly: bool = False) -> int:
        """On a server it is an estimate, which lags behind deletions unless asked `exactly`."""
        with self.reading() as connection:
            return self._backend.used_bytes(connection, exactly)

    def release_free_space(self, erase: bool = False) -> None:
        """With `erase`, leave as few copies of deleted rows as the database allows."""
        with self._translating():
            self._backend.release_free_space(erase)

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            raise self._backend.problem(error.orig) from None  # The cause quotes mail.
        except self._backend.driver_error as error:
            raise self._backend.problem(error) from None
        except TimeoutError:
            raise StoreAway(f"{self.name}: all connections to it are stuck") from None

    @contextmanager
    def _transaction(self, access: Access, migrating: bool = False) -> Iterator[Connection]:
        with self._translating(), self._backend.engine.begin() as connection:
            self._backend.begin(connection, access)
            if self.is_shared and not migrating:  # Another host may be upgraded at any time.
                self._refuse_newer(_revision(connection))
            yield connection

    def _refuse_newer(self, found: int) -> None:
        if found > int(REVISION):
            raise NewerSchema(
                f"{self.name} has schema {found}, from a newer genremilter than this one"
            )

    def _is_current(self, connection: Connection) -> bool:
        found = _revision(connection) if inspect(connection).has_table("alembic_version") else 0
        self._refuse_newer(found)
        return found == int(REVISION)

    def _migrate(self) -> None:
        with self._transaction(Access.READ, migrating=True) as connection:
            if self._is_current(connection):
                return
        from alembic import command, config  # Slow to import, and seldom needed.

        with self._transaction(Access.WRITE_SLOWLY, migrating=True) as connection:
            if self._is_current(connection):
                return
            alembic = config.Config(attributes={"connection": connection})
            location = str(Path(__file__).with_name("migrations"))
            alembic.set_main_option("script_location", location.replace("%", "%%"))
            command.upgrade(alembic, REVISION)


def _revision(connection: Connection) -> int:
    return int(connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() or 0)
