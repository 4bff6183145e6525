"""What `train` and `report` share: log labelled messages, and wait until they are learned."""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import IO

import msgpack

from genremilter.cli.batches import map_in_order
from genremilter.cli.terminal import printable, progress
from genremilter.errors import Problem
from genremilter.feedback.labels import labelled, with_scan
from genremilter.feedback.learner import await_learning
from genremilter.message.mailboxes import Stored
from genremilter.scoring import CurrentModel, Encoder, shipped_router
from genremilter.settings import Settings
from genremilter.store import log
from genremilter.store.database import Database
from genremilter.store.files import ensure_folder
from genremilter.store.records import ADMIN, Evidence, pack

_SKIPPED_NAMES_SHOWN = 5


def teach(messages: Iterable[tuple[bool, Stored]], user: str, settings: Settings) -> None:
    """All or nothing is logged, in one short transaction after all the reading is done."""
    ensure_folder(settings.state_dir)
    with tempfile.TemporaryFile(dir=settings.state_dir) as spool:
        last_labels = _read(messages, user, settings, spool)
        with closing(Database(settings.store_url)) as database:
            with database.writing() as connection:
                # A message given with both labels takes the last, and does not flip on every run.
                settled = (item._replace(spam=last_labels[item.digest]) for item in _spooled(spool))
                outcomes = log.append(connection, map(partial(with_scan, connection), settled))
                if user == ADMIN:
                    log.mix_training(connection)
            await_learning(settings, database, partial(progress, "learning"))
    _summarise(outcomes, settings)


def _read(
    messages: Iterable[tuple[bool, Stored]], user: str, settings: Settings, spool: IO[bytes]
) -> dict[bytes, bool]:
    encoder = _current_encoder(settings)

    def read(item: tuple[bool, Stored]) -> tuple[str, Evidence | None]:
        spam, message = item
        return message.name, labelled(message.raw, spam, user, settings, encoder)

    last_labels, skipped = {}, []
    results = map_in_order(read, messages, size=lambda item: len(item[1].raw))
    for name, evidence in progress("reading", results):
        if evidence:
            last_labels[evidence.digest] = evidence.spam
            spool.write(pack(evidence))
        else:
            skipped.append(printable(name))
    names = ", ".join(
        skipped[:_SKIPPED_NAMES_SHOWN] + ["..."] * (len(skipped) > _SKIPPED_NAMES_SHOWN)
    )
    if not last_labels:
        raise Problem(f"no mail header in {names}" if skipped else "found no messages")
    if skipped:
        print(f"genremilter: skipped {len(skipped)} with no mail header: {names}", file=sys.stderr)
    return last_labels


def _current_encoder(settings: Settings) -> Encoder:
    with suppress(Problem):  # Learning will rebuild a damaged model.
        return CurrentModel(settings.state_dir).get().encoder
    return Encoder(shipped_router())


def _spooled(spool: IO[bytes]) -> Iterator[Evidence]:
    spool.seek(0)
    return map(Evidence._make, msgpack.Unpacker(spool))


def _summarise(outcomes: Counter[tuple[bool, log.Outcome]], settings: Settings) -> None:
    for spam, label in ((False, "ham"), (True, "spam")):
        counts = [f"{count} {kind}" for kind in log.Outcome if (count := outcomes[spam, kind])]
        if counts:
            print(f"{label}: {', '.join(counts)}")
    print(f"state: {settings.state_dir}")
    unready = CurrentModel(settings.state_dir).get().ensemble.unready()
    print(f"flagging nothing yet: {unready}" if unready else "ready to flag spam")
