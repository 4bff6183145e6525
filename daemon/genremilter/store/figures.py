"""Figures about the store that stay cheap when it is large: no query here reads the whole log."""

import time
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, exists, func, select

from genremilter.model.decision import Action
from genremilter.model.lessons import Context
from genremilter.store import log
from genremilter.store.records import ADMIN
from genremilter.store.schema import evidence, judgements, scans
from genremilter.store.snapshots import MODEL_FILE, DamagedSnapshot, map_snapshot


class Lag(NamedTuple):
    evidence: int = 0
    """Pieces in the log that the model has not learned: all, while it waits to be rebuilt."""
    seconds: float = 0
    """The age of the first of them."""


def learner_lag(connection: Connection, state_dir: Path) -> Lag:
    history = log.read_head(connection).history
    try:
        snapshot = map_snapshot(state_dir / MODEL_FILE)
    except (DamagedSnapshot, OSError):
        snapshot = None
    learned = snapshot.position if snapshot and snapshot.lineage.history == history else 0
    waiting = evidence.c.position > learned
    first = select(evidence.c.time).where(waiting).order_by(evidence.c.position).limit(1)
    if (since := connection.scalar(first)) is None:
        return Lag()
    return Lag(log.count(connection, waiting), max(0, time.time() - since))


def rescued_genres(connection: Connection, since: float, after: int) -> list[str]:
    """The genre of each rescue since a time. `after` is a position already read, or 0."""
    # Only one of the two bounds goes into the query, so that its index is the one used.
    recent = evidence.c.position > after if after else evidence.c.time >= since
    # What a layer or a list flagged is rescued in another context.
    was_flagged = exists().where(
        scans.c.id == evidence.c.scan_id, scans.c.action != Action.PASS, ~scans.c.trial
    )
    is_rescue = (evidence.c.context == Context.JUNK) | (
        evidence.c.kind.in_(("move", "report")) & was_flagged
    )
    rescues = select(evidence.c.genre, evidence.c.time).where(~evidence.c.spam, is_rescue)
    return [row.genre for row in connection.execute(rescues.where(recent)) if row.time >= since]


def count_users(connection: Connection) -> int:
    """Those who have given evidence."""
    users = select(func.count(judgements.c.user.distinct())).where(judgements.c.user != ADMIN)
    return connection.scalar(users) or 0
