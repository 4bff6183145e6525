"""The store's few large values, by name."""

from hashlib import sha256

from sqlalchemy import Connection, select

from genremilter.store.schema import blobs

BASE = "base"
ROUTER = "router"
CHECKPOINT, CHECKPOINT_LABEL = "checkpoint", "checkpoint label"

_LONGEST_NAME = 500


def read_blob(connection: Connection, name: str) -> bytes | None:
    data: bytes | None = connection.scalar(select(blobs.c.data).where(blobs.c.name == _key(name)))
    return data


def write_blob(connection: Connection, name: str, data: bytes | None) -> None:
    connection.execute(blobs.delete().where(blobs.c.name == _key(name)))
    if data is not None:
        connection.execute(blobs.insert().values(name=_key(name), data=data))


def _key(name: str) -> str:
    """A cursor is named after an IMAP folder, and PostgreSQL takes no NUL and no long key."""
    if len(name) <= _LONGEST_NAME and "\0" not in name:
        return name
    return f"cursor {sha256(name.encode()).hexdigest()}"
