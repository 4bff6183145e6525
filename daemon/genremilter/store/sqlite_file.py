"""A SQLite store as a file. Unlike opening a Database, nothing here creates or migrates one."""

import sqlite3
from pathlib import Path

from sqlalchemy import URL, Connection, NullPool, column, create_engine, inspect, make_url, table
from sqlalchemy.exc import DBAPIError

from genremilter.errors import Problem
from genremilter.store.backend import StoreProblem
from genremilter.store.schema import REVISION, state

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_VERSIONS = table("alembic_version", column("version_num"))


class Unusable(Problem):
    """Trying again will not help. The text goes on from the file's name."""


def file_of(url: str) -> Path | None:
    """None for a store on a server."""
    return Path(make_url(url).database or "") if url.startswith("sqlite:") else None


def url_of(file: Path) -> str:
    url = URL.create("sqlite", database=str(file.absolute())).render_as_string()
    if file_of(url) != file.absolute():
        raise Problem(f"{file.parent}: a store cannot lie in a folder with such a name")
    return url


def is_missing(url: str) -> bool:
    """A new store is an empty file until its first transaction."""
    file = file_of(url)
    return file is not None and not (file.exists() and file.stat().st_size)


def examine(file: Path) -> int:
    """Read the whole file, and return its schema's revision. Raises Unusable or StoreProblem."""
    location = f"{file.absolute().as_uri()}?mode=rw"  # A read-only one leaves its WAL behind.
    engine = create_engine(
        "sqlite://", creator=lambda: sqlite3.connect(location, uri=True), poolclass=NullPool
    )
    try:
        with engine.connect() as connection:
            return _examine(connection)
    except DBAPIError as error:
        if getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
            raise Unusable(f"is damaged, or not a store ({error.orig})") from None
        raise StoreProblem(f"{file}: {error.orig}") from None


def _examine(connection: Connection) -> int:
    ours = {_VERSIONS.name, state.name} <= set(inspect(connection).get_table_names())
    revision = str(connection.scalar(_VERSIONS.select())) if ours else ""
    if not revision.isdecimal():
        raise Unusable("is not a genremilter store")
    if int(revision) > int(REVISION):
        raise Unusable(f"has schema {revision}, from a newer genremilter than this one")
    if connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
        raise Unusable("is damaged (it fails SQLite's own check)")
    return int(revision)
