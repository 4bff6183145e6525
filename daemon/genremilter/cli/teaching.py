"""What `train` and `report` share: log labelled messages, and wait until they are learned."""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from typing import IO, NamedTuple

import msgpack

from genremilter.cli.batches import map_in_order
from genremilter.cli.terminal import printable, progress
from genremilter.errors import Problem
from genremilter.feedback.labels import evidence_from
from genremilter.feedback.learner import await_learning
from genremilter.feedback.outbox import Outbox
from genremilter.feedback.recording import record_labels
from genremilter.message.mailboxes import Stored
from genremilter.message.reading import read_message
from genremilter.scoring import CurrentModel, readiness
from genremilter.settings import Settings
from genremilter.store import log
from genremilter.store.backend import NewerSchema, StoreAway
from genremilter.store.database import Database
from genremilter.store.files import ensure_folder
from genremilter.store.records import Evidence, pack
from genremilter.store.snapshots import MODEL_FILE

_SKIPPED_NAMES_SHOWN = 5

_Spans = dict[tuple[bytes, str], tuple[int, int]]
"""Where in the spool the evidence for each digest and user starts, and its size."""


class Labelled(NamedTuple):
    user: str
    spam: bool
    message: Stored


def teach(messages: Iterable[Labelled], settings: Settings, source: str = "command") -> None:
    """All or nothing is logged, in one short transaction after all the reading is done."""
    ensure_folder(settings.state_dir)
    with tempfile.TemporaryFile(dir=settings.state_dir) as spool:
        spans = _read(messages, settings, spool)
        spool.flush()
        outbox = Outbox(settings.state_dir)
        with ExitStack() as stack:
            try:
                database = stack.enter_context(closing(Database(settings.store_url)))
                outbox.hand_over(database)  # What was said earlier comes first.
                with database.writing() as connection:
                    outcomes = record_labels(connection, _mixed(spool, spans, source))
                    log.mix_training(connection)
            except StoreAway as problem:
                if (
                    isinstance(problem, NewerSchema)
                    or not (settings.state_dir / MODEL_FILE).exists()
                ):
                    raise  # This host may never have known that store.
                outbox.keep_evidence(_mixed(spool, spans, source))
                print(f"kept {len(spans)} on this host until the store is back: {problem}")
                return
            await_learning(settings, database, partial(progress, "learning"))
    _summarise(outcomes, settings)


def _read(messages: Iterable[Labelled], settings: Settings, spool: IO[bytes]) -> _Spans:
    encoder = CurrentModel(settings.state_dir).encoder()

    def read(item: Labelled) -> tuple[str, Evidence | None]:
        user, spam, (name, raw) = item
        if not (message := read_message(raw)).fields:
            return name, None
        return name, evidence_from(message, raw, spam, user, settings, encoder)

    spans, skipped, given = {}, [], 0
    results = map_in_order(read, messages, size=lambda item: len(item.message.raw))
    for name, evidence in progress("reading", results):
        if evidence:  # A message given with both labels takes the last, and does not flip each run.
            spans[evidence.digest, evidence.user] = spool.tell(), spool.write(pack(evidence))
            given += 1
        else:
            skipped.append(printable(name))
    names = ", ".join(
        skipped[:_SKIPPED_NAMES_SHOWN] + ["..."] * (len(skipped) > _SKIPPED_NAMES_SHOWN)
    )
    if not spans:
        raise Problem(f"no mail header in {names}" if skipped else "found no messages")
    if skipped:
        print(f"genremilter: skipped {len(skipped)} with no mail header: {names}", file=sys.stderr)
    if given > len(spans):
        print(f"copies of other messages given, which count once: {given - len(spans)}")
    return spans


def _mixed(spool: IO[bytes], spans: _Spans, source: str) -> Iterator[Evidence]:
    """In the order of their digests, so that no class comes all at once."""
    for _, (start, size) in sorted(spans.items()):
        fields = msgpack.unpackb(os.pread(spool.fileno(), size, start))
        yield Evidence._make(fields)._replace(source=source)


def _summarise(outcomes: Counter[tuple[bool, log.Outcome]], settings: Settings) -> None:
    for spam, label in ((False, "ham"), (True, "spam")):
        counts = [f"{count} {kind}" for kind in log.Outcome if (count := outcomes[spam, kind])]
        if counts:
            print(f"{label}: {', '.join(counts)}")
    print(f"state: {settings.state_dir}")
    print(readiness(CurrentModel(settings.state_dir).get().ensemble.unready()))
