"""The genres that an administrator gave the site's own mail. They are kept until withdrawn."""

import time
from typing import NamedTuple

from sqlalchemy import Connection, select

from genremilter.features.regions import Regions
from genremilter.store.records import pack, unpack_regions
from genremilter.store.schema import genre_labels


class GenreLabel(NamedTuple):
    digest: bytes
    regions: Regions
    genre: str


def read_genre_labels(connection: Connection) -> list[GenreLabel]:
    """Oldest first."""
    rows = connection.execute(select(genre_labels).order_by(genre_labels.c.time))
    return [GenreLabel(row.digest, unpack_regions(row.regions), row.genre) for row in rows]


def add_genre_label(connection: Connection, label: GenreLabel) -> None:
    drop_genre_label(connection, label.digest)
    row = label._asdict() | {"regions": pack(label.regions), "time": time.time()}
    connection.execute(genre_labels.insert(), row)


def drop_genre_label(connection: Connection, digest: bytes) -> None:
    connection.execute(genre_labels.delete().filter_by(digest=digest))
