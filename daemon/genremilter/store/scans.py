"""What each live message looked like when it was scored."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from genremilter.features.regions import Regions
from genremilter.store.database import Database
from genremilter.store.records import Scan, is_scan_id, unpack_regions
from genremilter.store.schema import scans


def add_scans(database: Database, new: Sequence[Scan]) -> None:
    with database.handling_scans() as connection:
        database.insert(connection, scans, new)


def unknown_scans(connection: Connection, candidates: Sequence[Scan]) -> list[Scan]:
    stored = select(scans.c.id).where(scans.c.id.in_([scan.id for scan in candidates]))
    known = set(connection.scalars(stored))
    return [scan for scan in candidates if scan.id not in known]


def find_scan(
    connection: Connection, scan_id: str | None, fingerprint: bytes | None
) -> Scan | None:
    """To learn from a scan, give the fingerprint: a forged id passes while the milter is down."""
    if not (scan_id and is_scan_id(scan_id)):
        return None
    row = connection.execute(select(scans).filter_by(id=scan_id)).first()
    return Scan._make(row) if row and fingerprint in (None, row.fingerprint) else None


def newest_of_queue_id(connection: Connection, queue_id: str) -> Scan | None:
    """An MTA uses its ids again. They have no index, which every message would pay for."""
    query = select(scans).filter_by(queue_id=queue_id).order_by(scans.c.time.desc()).limit(1)
    row = connection.execute(query).first()
    return Scan._make(row) if row else None


def scans_between(connection: Connection, after: float, before: float, most: int) -> list[Scan]:
    query = select(scans).where(scans.c.time > after, scans.c.time < before).order_by(scans.c.time)
    return [Scan._make(row) for row in connection.execute(query.limit(most))]


def recent_regions(connection: Connection, most: int) -> dict[bytes, Regions]:
    """By fingerprint."""
    newest = select(scans.c.fingerprint, scans.c.regions).order_by(scans.c.time.desc()).limit(most)
    return {row.fingerprint: unpack_regions(row.regions) for row in connection.execute(newest)}


def drop_scans(connection: Connection, before: float, most: int) -> int:
    """Drop the oldest scans from before a time, and count them."""
    oldest = select(scans.c.id).where(scans.c.time < before).order_by(scans.c.time).limit(most)
    return connection.execute(scans.delete().where(scans.c.id.in_(oldest))).rowcount
