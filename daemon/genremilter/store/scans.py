"""What each live message looked like when it was scored."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from genremilter.features.regions import Regions
from genremilter.store.records import Scan, unpack_regions
from genremilter.store.schema import scans


def add_scans(connection: Connection, new: Sequence[Scan]) -> None:
    connection.execute(scans.insert(), [scan._asdict() for scan in new])


def find_scan(connection: Connection, scan_id: str, fingerprint: bytes) -> Scan | None:
    """An id alone proves nothing: a forged one passes while the milter is down."""
    query = select(scans).where(scans.c.id == scan_id, scans.c.fingerprint == fingerprint)
    row = connection.execute(query).first()
    return Scan(*row) if row else None


def recent_regions(connection: Connection, most: int) -> dict[bytes, Regions]:
    """By fingerprint."""
    newest = select(scans.c.fingerprint, scans.c.regions).order_by(scans.c.time.desc()).limit(most)
    return {row.fingerprint: unpack_regions(row.regions) for row in connection.execute(newest)}


def drop_scans(connection: Connection, before: float, most: int) -> int:
    """Drop the oldest scans from before a time, and count them."""
    oldest = select(scans.c.id).where(scans.c.time < before).order_by(scans.c.time).limit(most)
    return connection.execute(scans.delete().where(scans.c.id.in_(oldest))).rowcount
