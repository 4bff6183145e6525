"""Make a corpus of mailboxes: a folder with an index in order of arrival.

Messages are copied, since an index cannot name a part of an mbox, and a Maildir renames its files.
"""

import csv
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from genremilter.errors import Problem
from genremilter.message.mailboxes import Stored
from genremilter.message.reading import read_message
from genremilter.replay.arrival import arrival
from genremilter.replay.lines import label_word

INDEX_FILE, ORIGINS_FILE = "index", "origins.csv"
UNIQUE, DUPLICATE, CONFLICT = "", "duplicate", "conflict"

_FILES_PER_FOLDER = 1000


@dataclass(slots=True)
class Found:
    origin: str
    spam: bool
    arrived: datetime
    dated_by: str
    digest: bytes
    name: str
    """Its path in the index, or nothing if it is left out."""
    status: str = UNIQUE
    same_as: str = ""


def collect(
    messages: Iterable[tuple[bool, Stored]], folder: Path, keep_duplicates: bool
) -> tuple[list[Found], list[str]]:
    """All mail in order of arrival, and the names of files that are not mail."""
    with _new_folder(folder):
        found, skipped = _copy(messages, folder)
        if not found:
            raise Problem("found no mail")
        found.sort(key=attrgetter("arrived"))
        _mark_duplicates(found)
        for each in found:
            if each.status != UNIQUE and not keep_duplicates:
                (folder / each.name).unlink()
                each.name = ""
        if not any(each.name for each in found):
            raise Problem("every message is among both the ham and the spam")
        lines = (f"{label_word(each.spam)} {each.name}\n" for each in found if each.name)
        (folder / INDEX_FILE).write_text("".join(lines))
        _write_origins(found, folder / ORIGINS_FILE)
    return found, skipped


@contextmanager
def _new_folder(folder: Path) -> Iterator[None]:
    """It holds people's mail, so it is private. A failure leaves it empty."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Problem(f"{folder}: is in the way; name a new or empty folder")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    (folder / "data").mkdir(0o700)
    try:
        yield
    except BaseException:
        shutil.rmtree(folder / "data")
        for name in (INDEX_FILE, ORIGINS_FILE):
            (folder / name).unlink(missing_ok=True)
        raise


def _copy(messages: Iterable[tuple[bool, Stored]], folder: Path) -> tuple[list[Found], list[str]]:
    found: list[Found] = []
    skipped = []
    for spam, (origin, raw) in messages:
        message = read_message(raw)
        if not message.fields:
            skipped.append(origin)
            continue
        name = "data/{:03}/{:03}".format(*divmod(len(found), _FILES_PER_FOLDER))
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(raw)
        dated = arrival(origin, message) or _undated(origin, found)
        found.append(Found(origin, spam, *dated, message.digest(), name))
    return found, skipped


def _undated(origin: str, earlier: list[Found]) -> tuple[datetime, str]:
    if os.path.isfile(origin):
        return datetime.fromtimestamp(os.path.getmtime(origin), UTC), "file time"
    return earlier[-1].arrived if earlier else datetime.fromtimestamp(0, UTC), "place in mbox"


def _mark_duplicates(found: list[Found]) -> None:
    """The first copy to arrive stands, unless another has the other label."""
    for _, group in groupby(sorted(found, key=attrgetter("digest")), attrgetter("digest")):
        copies = list(group)
        earliest = {copy.spam: copy for copy in reversed(copies)}
        for copy in copies:
            if opposite := earliest.get(not copy.spam):
                copy.status, copy.same_as = CONFLICT, opposite.origin
            elif copy is not copies[0]:
                copy.status, copy.same_as = DUPLICATE, copies[0].origin


def _write_origins(found: list[Found], file: Path) -> None:
    with file.open("w", encoding="utf-8", errors="surrogateescape", newline="") as output:
        write = csv.writer(output).writerow
        write(("path", "label", "arrived", "dated_by", "origin", "status", "same_as"))
        for each in found:
            when = each.arrived.isoformat(), each.dated_by
            write((each.name, label_word(each.spam), *when, each.origin, each.status, each.same_as))
