"""What the text files that a replay reads have in common."""

from collections.abc import Iterator
from pathlib import Path

from genremilter.errors import Problem

LABELS = {"spam": True, "ham": False, "none": None}
_WORDS = {label: word for word, label in LABELS.items()}


def label_word(label: bool | None) -> str:
    return _WORDS[label]


def numbered_lines(file: Path) -> Iterator[tuple[int, str]]:
    """The lines that are neither blank nor a comment, stripped, and their numbers from 1."""
    text = file.read_text("utf-8-sig", "surrogateescape")  # A file's name may be any bytes.
    if "\0" in text:
        raise Problem(f"{file}: not UTF-8 text; save it as UTF-8")
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line and line[0] != "#":
            yield number, line


def unexpected(file: Path, number: int, expected: str, found: str) -> Problem:
    return Problem(f"{file}:{number}: expected {expected}, not {found[:60]!r}")
