"""Find the messages in a file, an mbox, a Maildir, a folder or standard input."""

import mmap
import os
import re
import sys
from collections.abc import Iterator
from io import FileIO
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import NamedTuple

from genremilter.message import limits
from genremilter.message.headers import FIELD_NAME

_PREAMBLE = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:[\r\n]+(?=From |%b))?(>?From (?![ \t]*:).*\n)?" % FIELD_NAME
)
# Not every program quotes "From " in a body, so a separator needs its time and then a header.
_SEPARATOR = re.compile(rb"\nFrom (?:.{0,300}\d:\d\d.{0,60}|-? ?\r?)\n(?=%b)" % FIELD_NAME)
_MOST_BYTES = limits.RAW_BYTES + 1  # All that `read_message` can use, and one to show excess.
_READ_WHOLE_BELOW = 1024 * 1024


class Stored(NamedTuple):
    name: str
    """The file's path, and for the messages of an mbox, ":" and their number from 1."""
    raw: bytes


def read_file(path: str | Path) -> bytes:
    """The one message in a file."""
    with FileIO(path) as file:
        data = file.readall()
    return next(_split(data, is_mbox=False))


def read_path(path: str) -> Iterator[Stored]:
    """Raises OSError for what cannot be read."""
    if path == "-":
        yield from _numbered(path, sys.stdin.buffer.read())
    elif not S_ISDIR((status := os.stat(path)).st_mode):
        with open(path, "rb", buffering=0) as file:
            if S_ISREG(status.st_mode) and status.st_size > _READ_WHOLE_BELOW:
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
                    yield from _numbered(path, mapped)
            else:
                yield from _numbered(path, file.readall())
    elif os.path.isdir(os.path.join(path, "cur")) or os.path.isdir(os.path.join(path, "new")):
        yield from _read_maildir(path)
    else:
        for name in _entries(path):
            yield from read_path(name)


def _read_maildir(path: str) -> Iterator[Stored]:
    """Only this mailbox: the hidden folders beside cur/, such as .Junk, are others."""
    for folder in (os.path.join(path, "cur"), os.path.join(path, "new")):
        for name in _entries(folder) if os.path.isdir(folder) else ():
            try:
                yield Stored(name, read_file(name))
            except FileNotFoundError:
                continue  # A mail client has just moved it.


def _entries(folder: str) -> list[str]:
    names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
    return [os.path.join(folder, name) for name in names]


def _numbered(name: str, data: bytes | mmap.mmap) -> Iterator[Stored]:
    messages = _split(data, is_mbox=True)
    first, second = next(messages), next(messages, None)
    if second is None:
        yield Stored(name, first)
        return
    yield Stored(f"{name}:1", first)
    yield Stored(f"{name}:2", second)
    for number, raw in enumerate(messages, 3):
        yield Stored(f"{name}:{number}", raw)


def _split(data: bytes | mmap.mmap, is_mbox: bool) -> Iterator[bytes]:
    preamble = _PREAMBLE.match(data)
    assert preamble  # Each of its pieces is optional.
    start = preamble.end()
    while is_mbox and preamble[1] and (separator := _SEPARATOR.search(data, start)):
        yield data[start : min(separator.start() + 1, start + _MOST_BYTES)]
        start = separator.end()
    yield data[start : start + _MOST_BYTES]
