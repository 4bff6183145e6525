"""A recent model in a shared store, so that a new host need not learn the whole log.

It is only a short cut: it equals the base plus the log up to its position, and goes with them.
"""

import time

import msgpack

from genremilter.feedback.history import packed
from genremilter.store import blobs, log
from genremilter.store.database import Database
from genremilter.store.records import pack
from genremilter.store.snapshots import Snapshot

_FEWEST_LESSONS = 500
_SECONDS_BETWEEN = 10 * 60


def offer_checkpoint(database: Database, snapshot: Snapshot) -> None:
    """Store the learner's model, if that would spare another host enough work."""
    with database.reading() as connection:
        label = blobs.read_blob(connection, blobs.CHECKPOINT_LABEL)
    position, written = msgpack.unpackb(label) if label else (0, 0)
    if snapshot.position - position < _FEWEST_LESSONS or time.time() < written + _SECONDS_BETWEEN:
        return
    checkpoint = packed(snapshot.lineage, snapshot.position, snapshot.arrays)
    with database.writing(slowly=True) as connection:
        if log.read_head(connection).history == snapshot.lineage.history:
            blobs.write_blob(connection, blobs.CHECKPOINT, checkpoint)
            label = pack((snapshot.position, time.time()))
            blobs.write_blob(connection, blobs.CHECKPOINT_LABEL, label)
