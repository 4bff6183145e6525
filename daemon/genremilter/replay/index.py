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
    entries, folder = [], str(index.parent)
    for number, line in numbered_lines(index):
        label, *rest = line.split(maxsplit=1)
        spam = LABELS.get(label.lower())
        if spam is None or not rest:
            raise unexpected(index, number, '"spam PATH" or "ham PATH"', line)
        name = rest[0]
        if not os.path.isfile(path := os.path.join(folder, name)):
            name = _bare_name(name)
            if not os.path.isfile(path := os.path.join(folder, name)):
                raise Problem(f"{index}:{number}: no such file: {os.path.join(folder, rest[0])!r}")
        entries.append(Entry(spam, name, path, _KINDS.get(label, Kind.SCORED_AND_TRAINED)))
    if not entries:
        raise Problem(f"{index}: lists no messages")
    return entries


def _bare_name(name: str) -> str:
    """People put quotes around a path with spaces."""
    return name[1:-1] if name[0] == name[-1] and name[0] in "\"'" else name


def read_labels(file: Path, expected: int) -> list[bool | None]:
    labels = []
    for number, line in numbered_lines(file):
        if line.lower() not in LABELS:
            raise unexpected(file, number, "spam, ham or none", line)
        labels.append(LABELS[line.lower()])
    require_one_per_line(file, len(labels), expected, "labels")
    return labels


def require_one_per_line(file: Path, found: int, expected: int, things: str) -> None:
    if found != expected:
        raise Problem(f"{file}: has {found} {things}, but the index lists {expected} messages")
