"""Where each user's recent mail is, and how active each user is. Both decide what silence means."""

from typing import NamedTuple

from sqlalchemy import Connection, exists, select

from genremilter.store.records import Scan
from genremilter.store.schema import judgements, mail_users, placements, scans


class Placement(NamedTuple):
    user: str
    digest: bytes
    time: float
    """Of the last event."""
    source: str
    junk: bool
    """Whether it was last in Junk, leaving Trash and Archive aside."""
    scan_id: str | None = None
    """Set while the message lies where our verdict put it and its silence is still to count."""


class MailUser(NamedTuple):
    user: str
    first_move: float | None = None
    last_active: float = 0
    plugin_since: float | None = None
    """When the Dovecot plugin first reported for them, which shows that it sees their moves."""
    import_start: float = 0
    imported: int = 0
    """Unknown messages that they have appended since `import_start`."""


def find_placement(connection: Connection, user: str, digest: bytes) -> Placement | None:
    row = connection.execute(select(placements).filter_by(user=user, digest=digest)).first()
    return Placement._make(row) if row else None


def save_placement(connection: Connection, placement: Placement) -> None:
    connection.execute(placements.delete().filter_by(user=placement.user, digest=placement.digest))
    connection.execute(placements.insert(), placement._asdict())


def drop_placements(connection: Connection, before: float) -> None:
    connection.execute(placements.delete().where(placements.c.time < before))


def find_user(connection: Connection, user: str) -> MailUser:
    row = connection.execute(select(mail_users).filter_by(user=user)).first()
    return MailUser._make(row) if row else MailUser(user)


def save_user(connection: Connection, user: MailUser) -> None:
    connection.execute(mail_users.delete().filter_by(user=user.user))
    connection.execute(mail_users.insert(), user._asdict())


def plugin_users(connection: Connection) -> dict[str, float]:
    known = select(mail_users.c.user, mail_users.c.plugin_since)
    return {user: since for user, since in connection.execute(known) if since is not None}


def last_word(connection: Connection, user: str, digest: bytes) -> bool | None:
    spam: bool | None = connection.scalar(
        select(judgements.c.spam).filter_by(user=user, digest=digest)
    )
    return spam


def left_alone(
    connection: Connection, now: float, wait: float, most: int
) -> list[tuple[Placement, Scan]]:
    """Mail that has waited, of users who moved mail before and were active after it came."""
    judged = exists().where(
        judgements.c.user == placements.c.user, judgements.c.digest == placements.c.digest
    )
    query = (
        select(placements, scans)
        .join(scans, scans.c.id == placements.c.scan_id)
        .join(mail_users, mail_users.c.user == placements.c.user)
        .where(placements.c.scan_id.is_not(None), scans.c.time < now - wait, ~judged)
        .where(
            mail_users.c.first_move < scans.c.time + wait, mail_users.c.last_active > scans.c.time
        )
    )
    rows = connection.execute(query.order_by(scans.c.time).limit(most))
    split = len(Placement._fields)
    return [(Placement._make(row[:split]), Scan._make(row[split:])) for row in rows]
