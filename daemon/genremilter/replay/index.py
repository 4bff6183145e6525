"""TREC indexes and label files. A bad line raises a Problem with its number.

The letter case of a label means what it does in the TREC toolkit's run.sh.
"""

import os
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from genremilter.errors import Problem
from genremilter.replay.lines import LABELS, numbered_lines, unexpected


class Kind(StrEnum):
    SCORED_AND_TRAINED = "scored_and_trained"
    SCORED_ONLY = "scored_only"
    TRAINED_ONLY = "trained_only"
    """Late feedback on a message that an earlier line scored, or training that is not judged."""


_KINDS = {
    **dict.fromkeys(("Spam", "Ham"), Kind.SCORED_ONLY),
    **dict.fromkeys(("SPAM", "HAM"), Kind.TRAINED_ONLY),
}


class Entry(NamedTuple):
    spam: bool
    name: str
    """The path as the index spells it."""
    path: str
    kind: Kind = Kind.SCORED_AND_TRAINED

    @property
    def scored(self) -> bool:
        return self.kind is not Kind.TRAINED_ONLY

    @property
    def trained(self) -> bool:
        return self.kind is not Kind.SCORED_ONLY


def read_index(index: Path) -> list[Entry]:
    """The messages of an index: its lines, less the feedback on one that is listed anyway."""
    lines = read_index_lines(index)
    entries, listed = [], {entry.name for entry in lines if entry.scored}
    for entry in lines:
        if entry.scored or entry.name not in listed:
            entries.append(entry)
            listed.add(entry.name)
    return entries


def read_index_lines(index: Path) -> list[Entry]:
    """Also checks that every file is there, so that a long run does not fail near its end."""
    entries: list[Entry] = []
    folder, has_columns = str(index.parent), False
    for number, line in numbered_lines(index):
        label, *rest = line.split(maxsplit=1)
        spam = LABELS.get(label.lower())
        if spam is None or not rest:
            raise unexpected(index, number, '"spam PATH" or "ham PATH"', line)
        name = _unquoted(rest[0])
        if not entries:
            has_columns = _has_columns(folder, name)
        if has_columns:
            name = rest[0].split()[0]
        if not os.path.isfile(path := os.path.join(folder, name)):
            raise Problem(f"{index}:{number}: no such file: {path!r}")
        entries.append(Entry(spam, name, path, _KINDS.get(label, Kind.SCORED_AND_TRAINED)))
    if not entries:
        raise Problem(f"{index}: lists no messages")
    return entries


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] and text[0] in "\"'" else text


def _has_columns(folder: str, rest: str) -> bool:
    """The toolkit allows a user and a genre after the path, which then holds no space."""
    whole, word = (os.path.join(folder, name) for name in (rest, rest.partition(" ")[0]))
    return not os.path.isfile(whole) and os.path.isfile(word)


def read_labels(file: Path, expected: int) -> list[bool | None]:
    labels = []
    for number, line in numbered_lines(file):
        if (word := line.strip('",;').lower()) not in LABELS:  # As a spreadsheet may save it.
            raise unexpected(file, number, "spam, ham or none", line)
        labels.append(LABELS[word])
    require_one_per_line(file, len(labels), expected, "labels")
    return labels


def require_one_per_line(file: Path, found: int, expected: int, things: str) -> None:
    if found != expected:
        raise Problem(f"{file}: has {found} {things}, but the index lists {expected} messages")
