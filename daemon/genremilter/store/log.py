"""The evidence log. The model is the base snapshot plus this log, learned in one fixed order.

That order is the order of arrival, with one exception. An administrator trains all their ham and
then all their spam, which would ruin an online learner. So whenever `train` has added much to the
log, all its evidence is mixed and moved to the front, and the history changes, which makes the
learner start again from the base. The order of the commands then makes no difference.
"""

import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, case, exists, func, select

from genremilter.features.regions import FEATURE_VERSION
from genremilter.store import blobs
from genremilter.store.records import ADMIN, Evidence, Logged
from genremilter.store.schema import evidence, judgements, samples, state, tallies

_BATCH = 500
# Mixing relearns the whole log, so at this share it costs at most ten steps for each one trained.
_SHARE_WORTH_MIXING = 0.1

IS_LAST_WORD = exists().where(
    judgements.c.digest == evidence.c.digest,
    judgements.c.user == evidence.c.user,
    judgements.c.position == evidence.c.position,
)


class Head(NamedTuple):
    history: str
    last_position: int
    mixed_through: int
    base_through: int
    """The last position that has moved into the base."""
    last_note: int

    def is_mixed(self) -> ColumnElement[bool]:
        return (evidence.c.user == ADMIN) & (evidence.c.position <= self.mixed_through)


class Word(NamedTuple):
    user: str
    spam: bool
    time: float | None = None
    """Like `kind`, it is unknown once the evidence has moved into the base."""
    kind: str | None = None


class Outcome(StrEnum):
    NEW = "new"
    CORRECTED = "corrected"
    KNOWN = "already known"


def read_head(connection: Connection) -> Head:
    return Head(*connection.execute(select(state)).one())


def change_history(connection: Connection) -> None:
    connection.execute(state.update().values(history=secrets.token_hex(8)))
    for name in (blobs.CHECKPOINT, blobs.CHECKPOINT_LABEL):  # It may hold what was forgotten.
        blobs.write_blob(connection, name, None)


def append(connection: Connection, items: Iterable[Evidence]) -> Counter[tuple[bool, Outcome]]:
    """Log what is news, and count the outcomes for spam and for ham."""
    outcomes: Counter[tuple[bool, Outcome]] = Counter()
    remaining = iter(items)
    while batch := list(islice(remaining, _BATCH)):
        outcomes.update(_append_batch(connection, batch))
    return outcomes


def _append_batch(connection: Connection, batch: Sequence[Evidence]) -> list[tuple[bool, Outcome]]:
    position = read_head(connection).last_position
    earlier = select(judgements).where(judgements.c.digest.in_([item.digest for item in batch]))
    last_words = {(row.digest, row.user): row._asdict() for row in connection.execute(earlier)}
    outcomes, rows = [], []
    for item in batch:
        last = last_words.get((item.digest, item.user))
        if last and last["spam"] == item.spam:
            outcomes.append((item.spam, Outcome.KNOWN))
            continue
        position += 1
        rows.append({**item._asdict(), "position": position, "replaces": last and last["position"]})
        last_words[item.digest, item.user] = rows[-1]
        outcomes.append((item.spam, Outcome.CORRECTED if last else Outcome.NEW))
    if not rows:
        return outcomes
    if corrections := [row for row in rows if row["replaces"]]:
        withdrawn = judgements.delete().filter_by(
            digest=bindparam("digest"), user=bindparam("user")
        )
        connection.execute(withdrawn, corrections)
        connection.execute(samples.delete().filter_by(position=bindparam("replaces")), corrections)
    connection.execute(evidence.insert(), rows)
    standing = [row for row in rows if last_words[row["digest"], row["user"]] is row]
    connection.execute(judgements.insert(), standing)
    connection.execute(state.update().values(last_position=position))
    _tally(connection, Counter((row["source"], row["kind"], row["genre"]) for row in rows))
    return outcomes


def _tally(connection: Connection, counts: Counter[tuple[str, str, str]]) -> None:
    for (source, kind, genre), count in counts.items():
        add = tallies.update().filter_by(source=source, kind=kind, genre=genre)
        if not connection.execute(add.values(total=tallies.c.total + count)).rowcount:
            connection.execute(tallies.insert().values((source, kind, genre, count)))


def read_tallies(connection: Connection) -> list[tuple[str, str, str, int]]:
    """Source, kind, genre and the evidence ever taken."""
    return [
        (row.source, row.kind, row.genre, row.total) for row in connection.execute(select(tallies))
    ]


def mix_training(connection: Connection) -> None:
    """Mix the administrator's evidence, if enough of it is new."""
    head = read_head(connection)
    trained = evidence.c.user == ADMIN
    fresh = count(connection, trained & (evidence.c.position > head.mixed_through))
    if not fresh or fresh < _SHARE_WORTH_MIXING * count(connection):
        return
    # A mistake that is still in the log need not be learned and then corrected.
    in_log = evidence.c.replaces.in_(select(evidence.alias().c.position))
    connection.execute(evidence.update().where(trained, in_log).values(replaces=None))
    connection.execute(evidence.delete().where(trained, ~IS_LAST_WORD))
    connection.execute(state.update().values(mixed_through=head.last_position))
    change_history(connection)


def count(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    return connection.scalar(select(func.count()).select_from(evidence).where(*conditions)) or 0


def learning_order(connection: Connection, after: int = 0, through: int | None = None) -> list[int]:
    """The positions after one, in the order to learn them. `through` stops the unmixed ones."""
    head = read_head(connection)
    positions = select(evidence.c.position).where(evidence.c.position > after)
    mixed = positions.where(head.is_mixed()).order_by(evidence.c.digest)
    rest = positions.where(~head.is_mixed()).order_by(evidence.c.position)
    if through is not None:
        rest = rest.where(evidence.c.position <= through)
    return [*connection.scalars(mixed), *connection.scalars(rest)]


def read_evidence(connection: Connection, positions: Sequence[int]) -> Iterator[Logged]:
    stale_message = case((evidence.c.feature_version != FEATURE_VERSION, evidence.c.message))
    query = select(*(evidence.c[name] for name in Logged._fields[:-1]), stale_message)
    for start in range(0, len(positions), _BATCH):
        batch = positions[start : start + _BATCH]
        rows = connection.execute(query.where(evidence.c.position.in_(batch)))
        found = {row.position: Logged._make(row) for row in rows}
        yield from (found[position] for position in batch)


def evidence_at(connection: Connection, position: int) -> Evidence:
    query = select(*(evidence.c[name] for name in Evidence._fields)).filter_by(position=position)
    return Evidence._make(connection.execute(query).one())


def words_on(connection: Connection, digest: bytes) -> list[Word]:
    """What each person has said of a message, oldest first."""
    words = {}
    details = select(evidence.c.replaces, *(evidence.c[name] for name in Word._fields))
    for last in connection.execute(select(judgements).filter_by(digest=digest)).all():
        position = last.position
        words[position] = Word(last.user, last.spam)
        while position and (
            row := connection.execute(details.filter_by(position=position)).first()
        ):
            words[position], position = Word._make(row[1:]), row.replaces
    return [words[position] for position in sorted(words)]
