"""`genremilter forget`"""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from datetime import datetime
from functools import partial

from sqlalchemy import Connection

from genremilter.cli.inputs import messages_in
from genremilter.cli.terminal import printable, progress, user_name
from genremilter.errors import Problem
from genremilter.feedback.learner import await_learning
from genremilter.feedback.outbox import Outbox
from genremilter.feedback.recording import note_again
from genremilter.message.reading import read_message
from genremilter.personal.sender import key_of
from genremilter.settings import Settings
from genremilter.store.database import Database
from genremilter.store.files import ensure_folder
from genremilter.store.forgetting import Forgotten, Scope, forget
from genremilter.store.records import KEPT_MESSAGE_BYTES, is_scan_id
from genremilter.store.scans import find_scan

_MOST_MESSAGES = 20_000  # One statement names them all.


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--user", type=user_name, metavar="ADDRESS", help="their words, scans and own layer")
    add("--message", nargs="+", action="extend", metavar="PATH|ID", help="mail, or a scan's id")
    add("--since", metavar="TIME", help="from this time on, as in 2027-01-04 or 2027-01-04T09:30")
    add("--until", metavar="TIME", help="up to this time, but not at it")
    add("--dry-run", action="store_true", help="only say what would go")


def run(arguments: Namespace, settings: Settings) -> None:
    since, until = _time("--since", arguments.since), _time("--until", arguments.until)
    scope = Scope(since=since, until=until)
    if not (arguments.user or arguments.message or scope.has_times):
        raise Problem("forget needs --user, --message, --since or --until")
    if since is not None and until is not None and since >= until:
        raise Problem("--since must be before --until")
    if arguments.user:
        user = settings.user_of(arguments.user)
        scope = scope._replace(user=user, owner=key_of(user))
    ensure_folder(settings.state_dir)
    with closing(Database(settings.store_url)) as database:
        Outbox(settings.state_dir).hand_over(database)
        if arguments.message:
            with database.reading() as connection:
                scope = scope._replace(digests=_digests(connection, arguments.message))
        with database.writing(slowly=True) as connection:
            forgotten = forget(connection, scope, settings.user_of)
            note_again(connection, forgotten.surviving)
            if arguments.dry_run:
                connection.rollback()
        if not arguments.dry_run:
            await_learning(settings, database, partial(progress, "relearning"))
            database.release_free_space(erase=True)
    _summarise(forgotten, "would forget" if arguments.dry_run else "forgot")


def _time(flag: str, text: str | None) -> float | None:
    try:
        return None if text is None else datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise Problem(f"{flag}: expected YYYY-MM-DD or YYYY-MM-DDTHH:MM (got {text!a})") from None


def _digests(connection: Connection, names: list[str]) -> set[bytes]:
    digests = set()
    for name in filter(is_scan_id, names):
        if not (scan := find_scan(connection, name, None)):
            raise Problem(f"no scan has the id {name}; give the message's file instead")
        digests.add(scan.fingerprint)
    for stored in messages_in([name for name in names if not is_scan_id(name)]):
        if not (message := read_message(stored.raw)).fields:
            raise Problem(f"no mail header in {printable(stored.name)}")
        # A folder event shows only the start of a long message.
        digests |= {message.digest(), read_message(stored.raw[:KEPT_MESSAGE_BYTES]).digest()}
    if len(digests) > _MOST_MESSAGES:
        raise Problem(f"forget takes up to {_MOST_MESSAGES} messages at a time")
    return digests


def _summarise(forgotten: Forgotten, verb: str) -> None:
    print(
        f"{verb} {forgotten.evidence} pieces of evidence, {forgotten.scans} scans, "
        f"{forgotten.samples} sampled messages and {forgotten.notes} personal notes"
    )
    if forgotten.in_base is None:
        print("nothing is out of reach, because there is no base snapshot yet")
        return
    print(
        "out of reach: what the base snapshot has learned, as hashes, from evidence older than "
        f"the log: up to {forgotten.in_base} of these labels, and any silence\n"
        "`genremilter rebuild --drop-base` discards that snapshot"
    )
