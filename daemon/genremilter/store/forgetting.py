"""Erase what the store holds of a user, some messages or a span of time."""

from collections.abc import Callable, Collection
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Table, and_, exists, func, select, true

from genremilter.store import log
from genremilter.store.schema import (
    evidence,
    genre_labels,
    judgements,
    mail_users,
    notes,
    placements,
    samples,
    scans,
)


class Scope(NamedTuple):
    """What matches all the parts that are given."""

    user: str | None = None
    owner: bytes | None = None
    """The user, as notes name them."""
    digests: Collection[bytes] | None = None
    since: float | None = None
    until: float | None = None

    @property
    def has_times(self) -> bool:
        return self.since is not None or self.until is not None

    def of(self, table: Table) -> ColumnElement[bool]:
        columns, conditions = table.c, []
        if self.user is not None and table is not scans:
            whose = columns.owner == self.owner if table is notes else columns.user == self.user
            conditions.append(whose)
        if self.digests is not None:
            digest = columns.fingerprint if table is scans else columns.digest
            conditions.append(digest.in_(self.digests))
        if self.since is not None:
            conditions.append(columns.time >= self.since)
        if self.until is not None:
            conditions.append(columns.time < self.until)
        return and_(true(), *conditions)


class Forgotten(NamedTuple):
    evidence: int
    scans: int
    samples: int
    notes: int
    in_base: int | None
    """The explicit words that the base snapshot has learned, or None if there is no base."""
    surviving: list[int]
    """The positions of earlier words that stand again, now that their corrections are gone."""


def forget(connection: Connection, scope: Scope, user_of: Callable[[str], str]) -> Forgotten:
    """The log becomes what it would be had that evidence never come."""
    in_base = _count_in_base(connection, scope)
    columns = (evidence.c[name] for name in ("digest", "user", "position", "replaces", "spam"))
    gone = connection.execute(select(*columns).where(scope.of(evidence))).all()
    connection.execute(evidence.delete().where(scope.of(evidence)))
    surviving = []
    if scope.has_times:
        for _, words in groupby(sorted(gone), lambda word: word[:2]):
            surviving += _mend_chain(connection, next(words))
    else:
        connection.execute(judgements.delete().where(scope.of(judgements)))
    counts = [
        connection.execute(table.delete().where(scope.of(table))).rowcount
        for table in (samples, notes, placements)
    ]
    if scope.user is None:
        connection.execute(genre_labels.delete().where(scope.of(genre_labels)))
    elif scope.digests is None and not scope.has_times:
        connection.execute(mail_users.delete().filter_by(user=scope.user))
    scan_count = _forget_scans(connection, scope, user_of)
    log.change_history(connection)
    return Forgotten(len(gone), scan_count, counts[0], counts[1], in_base, surviving)


def _count_in_base(connection: Connection, scope: Scope) -> int | None:
    """Words in the base have no time, so a span of time counts all that may lie in it."""
    base_through = log.read_head(connection).base_through
    if not base_through:
        return None
    timeless = scope._replace(since=None, until=None).of(judgements)
    in_log = evidence.c.position == judgements.c.position
    all_in_log = exists().where(
        in_log, func.coalesce(evidence.c.replaces, base_through + 1) > base_through
    )
    return connection.scalar(
        select(func.count()).select_from(judgements).where(timeless, ~all_in_log)
    )


def _mend_chain(connection: Connection, first_gone: Row[Any]) -> list[int]:
    """One person's words on one message alternate, and each names the one that it replaces."""
    whose = {"digest": first_gone.digest, "user": first_gone.user}
    query = select(evidence.c.position, evidence.c.replaces, evidence.c.spam).filter_by(**whose)
    words = connection.execute(query.order_by(evidence.c.position)).all()
    first = min([first_gone, *words], key=lambda word: word.position)
    position, spam = first.replaces, None if first.replaces is None else not first.spam
    standing = []
    for word in words:
        row = evidence.c.position == word.position
        if word.spam == spam:  # It would have been no news.
            connection.execute(evidence.delete().where(row))
        else:
            connection.execute(evidence.update().where(row).values(replaces=position))
            position, spam, standing = word.position, word.spam, [word.position]
    connection.execute(judgements.delete().filter_by(**whose))
    if position is not None:
        connection.execute(judgements.insert().values(**whose, spam=spam, position=position))
    return standing


def _forget_scans(connection: Connection, scope: Scope, user_of: Callable[[str], str]) -> int:
    """A scan that has other recipients too stays theirs, less this one's address."""
    if scope.user is None:
        return connection.execute(scans.delete().where(scope.of(scans))).rowcount
    query = select(scans.c.id, scans.c.recipients).where(scope.of(scans))
    changes = []
    for scan_id, recipients in connection.execute(query.execution_options(yield_per=2000)):
        addresses = recipients.split("\n")
        others = [address for address in addresses if user_of(address) != scope.user]
        if others != addresses:
            changes.append((scans.c.id == scan_id, "\n".join(others)))
    for row, remaining in changes:
        change = scans.update().values(recipients=remaining) if remaining else scans.delete()
        connection.execute(change.where(row))
    return len(changes)
