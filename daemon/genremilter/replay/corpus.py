"""The messages of an index, read afresh for each pass so that none stays in memory."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from genremilter.features.regions import Regions, extract_regions, with_opening
from genremilter.message.mailboxes import read_file
from genremilter.message.reading import read_message
from genremilter.replay.index import Entry

Result = TypeVar("Result")

Mapper = Callable[[str, Callable[[Entry], Any], Sequence[Entry]], Iterable[Any]]
"""Like `map`, after a word for what is being done. It may use other processes and show progress."""

_LONGEST_SHOWN = 120


class Corpus(NamedTuple):
    entries: Sequence[Entry]
    mapper: Mapper
    authserv_ids: Collection[str] = ()

    def read(self, doing: str, work: Callable[[Regions], Result]) -> Iterable[Result]:
        def read_one(entry: Entry) -> Result:
            message = read_message(read_file(entry.path))
            return work(with_opening(extract_regions(message, None, self.authserv_ids), message))

        return self.mapper(doing, read_one, self.entries)


def sender_and_subject(entry: Entry) -> dict[str, str]:
    """Text from mail, by which a person can tell the message."""
    message = read_message(read_file(entry.path))
    return {name: message.fields.get(name, "")[:_LONGEST_SHOWN] for name in ("from", "subject")}
