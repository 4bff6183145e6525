"""Hold the store to its retention time and its size cap, without changing the model."""

import time

from genremilter.feedback.history import History
from genremilter.settings import Settings
from genremilter.store import blobs, log, retention
from genremilter.store.database import Database
from genremilter.store.notes import drop_expired_notes
from genremilter.store.placements import drop_placements
from genremilter.store.records import DAY
from genremilter.store.scans import drop_scans

_SCANS_AT_ONCE, _LARGE_SCAN_BYTES = 500, 10_000
# Moving the base rewrites all of it, so take along the evidence that would expire next.
_RETENTION_SLACK = 0.03


def keep_store_small(settings: Settings, database: Database) -> None:
    now, kept_for = time.time(), settings.retention_days * DAY
    while _drop_scans(database, before=now - kept_for):
        pass
    with database.writing() as connection:
        drop_placements(connection, now - kept_for)
        drop_expired_notes(connection, now)
        expired = retention.last_position_before(connection, now - kept_for)
        through = retention.last_position_before(
            connection, now - kept_for * (1 - _RETENTION_SLACK)
        )
    if expired:
        _move_base(settings, database, through)

    per_class, cap = retention.SAMPLES_PER_CLASS, settings.store_megabytes * 1e6
    may_be_full = database.used_bytes() > cap
    while may_be_full and per_class and (excess := database.used_bytes(exactly=True) - cap) > 0:
        rounds = 1 + int(excess / (_SCANS_AT_ONCE * _LARGE_SCAN_BYTES))  # Measuring can be slow.
        if sum(_drop_scans(database, before=now) for _ in range(rounds)):
            continue
        with database.reading() as connection:
            through = retention.middle_position(connection)
        if through:
            _move_base(settings, database, through)
        else:
            per_class //= 2
            with database.writing() as connection:
                retention.trim_sample(connection, per_class)
    database.release_free_space()


def _drop_scans(database: Database, before: float) -> int:
    with database.handling_scans() as connection:
        return drop_scans(connection, before, _SCANS_AT_ONCE)


def _move_base(settings: Settings, database: Database, through: int) -> None:
    with database.reading() as connection:
        history = History(connection, settings)
        base = history.packed_base(through)
    with database.writing(slowly=True) as connection:
        head, before = log.read_head(connection), history.head
        # Or else someone else was quicker, and we try next time.
        if (head.history, head.base_through) == (before.history, before.base_through):
            blobs.write_blob(connection, blobs.BASE, base)
            retention.retire(connection, history.head, through)
