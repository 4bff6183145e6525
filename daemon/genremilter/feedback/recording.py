"""Every piece of evidence goes to the log for the shared model, and to its user's own layer."""

from collections import Counter
from collections.abc import Iterable, Iterator

from sqlalchemy import Connection

from genremilter.personal.noting import note_of
from genremilter.store import log
from genremilter.store.notes import add_notes
from genremilter.store.records import Evidence, Note
from genremilter.store.scans import find_scan


def record(connection: Connection, items: Iterable[Evidence]) -> Counter[tuple[bool, log.Outcome]]:
    """Returns the outcomes for spam and for ham."""
    notes: list[Note] = []

    def noted() -> Iterator[Evidence]:
        for item in items:
            if note := note_of(item):
                notes.append(note)
            yield item

    outcomes = log.append(connection, noted())
    add_notes(connection, notes)
    return outcomes


def note_again(connection: Connection, positions: Iterable[int]) -> None:
    """For words in the log whose notes had been replaced."""
    words = (log.evidence_at(connection, position) for position in positions)
    add_notes(connection, [note for word in words if (note := note_of(word))])


def record_labels(
    connection: Connection, items: Iterable[Evidence]
) -> Counter[tuple[bool, log.Outcome]]:
    """For evidence that was made from messages alone, whose scans are yet to be looked up."""
    scanned = (item.with_scan(find_scan(connection, item.scan_id, item.digest)) for item in items)
    return record(connection, scanned)
