"""TREC indexes and label files. A bad line raises a Problem with its number."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from genremilter.errors import Problem

_LABELS = {"spam": True, "ham": False}


class Entry(NamedTuple):
    spam: bool
    name: str
    """The path as the index spells it."""
    path: str


def _lines(file: Path) -> Iterator[tuple[str, str]]:
    text = file.read_text("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise Problem(f"{file}: not UTF-8 text; save it as UTF-8")
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"{file}:{number}", line.strip()


def read_index(index: Path) -> list[Entry]:
    """Also checks that every file is there, so that a long run does not fail near its end."""
    entries = []
    for where, line in _lines(index):
        label, *rest = line.split(maxsplit=1)
        if label.lower() not in _LABELS or not rest:
            raise Problem(f'{where}: expected "spam PATH" or "ham PATH", not {line[:60]!r}')
        path = os.path.join(index.parent, rest[0])
        if not os.path.isfile(path):
            raise Problem(f"{where}: no such file: {path}")
        entries.append(Entry(_LABELS[label.lower()], rest[0], path))
    if not entries:
        raise Problem(f"{index}: lists no messages")
    return entries


def read_labels(file: Path, expected: int) -> list[bool | None]:
    labels = []
    for where, line in _lines(file):
        if line.lower() not in (*_LABELS, "none"):
            raise Problem(f"{where}: expected spam, ham or none, not {line[:60]!r}")
        labels.append(_LABELS.get(line.lower()))
    if len(labels) != expected:
        raise Problem(f"{file}: has {len(labels)} labels, but the index lists {expected} messages")
    return labels
