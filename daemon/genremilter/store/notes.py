"""The notes from which the personal layers are made. Each write gets the next serial number."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from sqlalchemy import Connection, Select, bindparam, case, func, select, tuple_

from genremilter.store.log import read_head
from genremilter.store.records import SITE, Kind, Note
from genremilter.store.schema import notes, state

_COLUMNS = [notes.c[name] for name in Note._fields]
_KEY = (notes.c.owner, notes.c.sender, notes.c.key)
_BATCH = 500
_MOST_SIGHTINGS = 64  # Of one sender.


def add_notes(connection: Connection, new: Sequence[Note]) -> None:
    """A note replaces the one of its key, unless that says the same already."""
    for start in range(0, len(new), _BATCH):
        _add_batch(connection, new[start : start + _BATCH])


def _add_batch(connection: Connection, batch: Sequence[Note]) -> None:
    of_senders = select(*_KEY, notes.c.kind, notes.c.network).where(
        notes.c.owner.in_({note.owner for note in batch}),
        notes.c.sender.in_({note.sender for note in batch}),
        (notes.c.owner == SITE) | notes.c.key.in_({note.key for note in batch}),
    )
    kinds: dict[tuple[bytes, ...], str] = {}
    networks: defaultdict[bytes, list[str]] = defaultdict(list)
    for row in connection.execute(of_senders):
        kinds[row[:3]] = row.kind
        if row.owner == SITE:
            networks[row.sender].append(row.network)
    stored, news = set(kinds), {}
    for note in batch:
        if note.kind == kinds.get(note[:3]) != Kind.WROTE:
            continue
        if note.kind == Kind.SEEN:
            if not _is_credible(note, networks[note.sender]):
                continue
            networks[note.sender].append(note.network)
        kinds[note[:3]], news[note[:3]] = note.kind, note
    if not news:
        return
    if replaced := [news[key]._asdict() for key in news.keys() & stored]:
        by_key = (column == bindparam(column.name) for column in _KEY)
        connection.execute(notes.delete().where(*by_key), replaced)
    last = read_head(connection).last_note
    rows = [note._asdict() | {"serial": n} for n, note in enumerate(news.values(), last + 1)]
    connection.execute(notes.insert(), rows)
    connection.execute(state.update().values(last_note=last + len(rows)))


def _is_credible(sighting: Note, known: list[str]) -> bool:
    """Only a sender's first network is taken on trust, or a forger could add their own."""
    if len(known) >= _MOST_SIGHTINGS:
        return False
    return sighting.signed or not known or sighting.network in known


def in_order(connection: Connection) -> Iterator[Note]:
    """By owner and sender, and then oldest first."""
    return _read(connection, select(*_COLUMNS))


def beside_newer(connection: Connection, serial: int) -> Iterator[Note]:
    """Like `in_order`, for each owner and sender that has a note after a serial number."""
    newer = notes.alias()
    pairs = select(newer.c.owner, newer.c.sender).where(newer.c.serial > serial)
    return _read(connection, select(*_COLUMNS).where(tuple_(*_KEY[:2]).in_(pairs)))


def _read(connection: Connection, query: Select[tuple[object, ...]]) -> Iterator[Note]:
    ordered = query.order_by(*_KEY[:2], notes.c.serial).execution_options(yield_per=_BATCH)
    return map(Note._make, connection.execute(ordered))


def newer_owners(connection: Connection, serial: int, kinds: Collection[Kind]) -> list[bytes]:
    newer = select(notes.c.owner).where(notes.c.serial > serial, notes.c.kind.in_(kinds))
    return list({*connection.scalars(newer)})


def of_owner(connection: Connection, owner: bytes, kinds: Collection[Kind]) -> list[Note]:
    """Oldest first."""
    query = select(*_COLUMNS).where(notes.c.owner == owner, notes.c.kind.in_(kinds))
    return [Note._make(row) for row in connection.execute(query.order_by(notes.c.serial))]


def count_votes(connection: Connection, newest: int, fewest: int) -> Iterable[tuple[str, int, int]]:
    """The genre and the votes for spam and ham, of each message that enough users have judged."""
    spam = func.sum(case((notes.c.kind.in_((Kind.REPORT, Kind.LEFT_IN_JUNK)), 1), else_=0))
    recent = notes.c.serial > read_head(connection).last_note - newest
    query = (
        select(func.min(notes.c.genre), spam, func.count() - spam)
        .where(recent, notes.c.genre != "")
        .group_by(notes.c.digest)
        .having(func.count() >= fewest)
    )
    return [(genre, spam, ham) for genre, spam, ham in connection.execute(query)]


def drop_expired_notes(connection: Connection, now: float) -> None:
    connection.execute(notes.delete().where(notes.c.expires < now))
