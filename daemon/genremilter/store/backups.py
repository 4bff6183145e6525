"""A backup is a SQLite store in one file, with a checksum in its header."""

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from genremilter.errors import Problem
from genremilter.store.backend import StoreProblem
from genremilter.store.copying import copy_store
from genremilter.store.database import Database
from genremilter.store.sqlite_file import Unusable, examine, url_of

# SQLite checks only its own structures, and leaves the header's `user_version` to us.
_CHECKSUM_AT, _CHECKSUM_BYTES, _HEADER_BYTES = 60, 4, 100
_NO_CHECKSUM = bytes(_CHECKSUM_BYTES)


def write_backup(database: Database, file: Path, overwrite: bool = False) -> None:
    """The file is private to the caller, and gets its name only once it is whole."""
    if file.is_dir() or not file.parent.is_dir():
        raise Problem(f"{file}: expected a file's name, in a folder that exists")
    _refuse_to_replace(file, overwrite)
    with _draft_in(file.parent) as draft:
        with closing(Database(url_of(draft))) as target:
            copy_store(database, target)
        if _has_journal(draft):  # SQLite says nothing if it cannot empty the journal on closing.
            raise Problem(f"{file}: cannot finish the backup; is the disk full?")
        with draft.open("r+b") as contents:
            os.pwrite(contents.fileno(), _checksum(contents), _CHECKSUM_AT)
            os.fsync(contents.fileno())
        try:
            os.link(draft, file)  # Unlike a rename, it fails if another backup got there first.
        except OSError:  # Or the file system has no links.
            _refuse_to_replace(file, overwrite)
            draft.replace(file)
    folder = os.open(file.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


@contextmanager
def opened_backup(file: Path, scratch: Path) -> Iterator[Database]:
    """A checked copy in the current schema, kept in a scratch folder. The file is only read."""
    if _has_journal(file):
        raise Problem(f"{file} is a store in use, not a backup; `genremilter backup` makes one")
    with _draft_in(scratch) as draft:
        shutil.copyfile(file, draft)
        try:
            examine(draft)
            _verify(draft)
            database = Database(url_of(draft))
        except Unusable as why:
            raise Problem(f"{file} {why}; nothing was restored") from None
        except StoreProblem as problem:
            raise Problem(str(problem).replace(str(draft), str(file))) from None
        with closing(database):
            yield database


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    """In a folder of its own, which takes SQLite's other files with it."""
    if not os.access(folder, os.W_OK):
        raise Problem(f"{folder}: no permission to write there")
    with tempfile.TemporaryDirectory(prefix=".genremilter-draft-", dir=folder) as drafts:
        draft = Path(drafts).absolute() / "store"
        draft.touch(0o600)
        yield draft


def _refuse_to_replace(file: Path, overwrite: bool) -> None:
    if os.path.lexists(file) and not overwrite:
        raise Problem(f"{file} exists; give another name, or --overwrite")


def _has_journal(file: Path) -> bool:
    journal = Path(f"{file}-wal")
    return journal.exists() and journal.stat().st_size > 0


def _checksum(contents: BinaryIO) -> bytes:
    contents.seek(_HEADER_BYTES)
    checksum = 0
    while block := contents.read(1 << 20):
        checksum = zlib.crc32(block, checksum)
    return checksum.to_bytes(_CHECKSUM_BYTES)


def _verify(file: Path) -> None:
    """A stopped daemon's own store has no checksum, and will do as a backup."""
    with file.open("rb") as contents:
        stored = os.pread(contents.fileno(), _CHECKSUM_BYTES, _CHECKSUM_AT)
        if stored != _NO_CHECKSUM and stored != _checksum(contents):
            raise Unusable("is damaged, or has been changed (its checksum does not match)")
