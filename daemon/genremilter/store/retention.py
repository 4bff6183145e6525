"""Evidence leaves the log for the base snapshot, and a sample of its messages lasts."""

from collections.abc import Iterator

from sqlalchemy import Connection, func, select

from genremilter.model.lessons import Context
from genremilter.store.log import IS_LAST_WORD, Head
from genremilter.store.records import ADMIN, Logged
from genremilter.store.schema import evidence, judgements, samples, state

SAMPLES_PER_CLASS = 2500


def last_position_before(connection: Connection, time: float) -> int:
    return (
        connection.scalar(select(func.max(evidence.c.position)).where(evidence.c.time < time)) or 0
    )


def middle_position(connection: Connection) -> int:
    """The end of the log's older half, or 0 if the log is empty."""
    low, high = (
        connection.scalar(select(end(evidence.c.position))) for end in (func.min, func.max)
    )
    return (low + high) // 2 if low and high else 0


def retire(connection: Connection, head: Head, through: int) -> None:
    """Drop what `learning_order(through=through)` listed, now that the base has learned it."""
    retired = head.is_mixed() | (evidence.c.position <= through)
    names = samples.c.keys()
    for spam in (False, True):
        kept = select(*(evidence.c[name] for name in names)).where(
            retired, IS_LAST_WORD, evidence.c.spam == spam, evidence.c.message != b""
        )
        newest = kept.order_by(evidence.c.position.desc()).limit(SAMPLES_PER_CLASS)
        connection.execute(samples.insert().from_select(names, newest))
    trim_sample(connection, SAMPLES_PER_CLASS)
    silent = select(evidence.c.position).where(retired, evidence.c.kind == "silence")
    connection.execute(judgements.delete().where(judgements.c.position.in_(silent)))
    connection.execute(evidence.delete().where(retired))
    base_through = max(through, head.mixed_through, head.base_through)
    connection.execute(state.update().values(base_through=base_through))


def trim_sample(connection: Connection, per_class: int) -> None:
    for spam in (False, True):
        newest = select(samples.c.position).where(samples.c.spam == spam)
        surplus = newest.order_by(samples.c.position.desc()).offset(per_class)
        connection.execute(samples.delete().where(samples.c.position.in_(surplus)))


def read_sample(connection: Connection) -> Iterator[Logged]:
    """The sample in a mixed order, as labels on messages whose regions must be made anew."""
    for position in connection.scalars(select(samples.c.position).order_by(samples.c.digest)).all():
        row = connection.execute(select(samples).filter_by(position=position)).one()
        context = Context.ADMIN if row.user == ADMIN else Context.LABEL
        whose = (row.time, row.digest, row.user, "sample", "report")
        yield Logged(position, *whose, context, row.spam, None, 0, b"", row.message)
