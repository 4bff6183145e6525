"""The store's few large values, by name."""

from sqlalchemy import Connection, select

from genremilter.store.schema import blobs

BASE = "base"
ROUTER = "router"


def read_blob(connection: Connection, name: str) -> bytes | None:
    data: bytes | None = connection.scalar(select(blobs.c.data).where(blobs.c.name == name))
    return data


def write_blob(connection: Connection, name: str, data: bytes | None) -> None:
    connection.execute(blobs.delete().where(blobs.c.name == name))
    if data is not None:
        connection.execute(blobs.insert().values(name=name, data=data))
