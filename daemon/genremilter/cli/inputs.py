"""The messages that a command line names."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain

from genremilter.errors import Problem
from genremilter.message.mailboxes import Stored, read_path

PATH_HELP = "a message file, an mbox, a Maildir, a folder of messages, or - for standard input"
INDEX_HELP = 'a TREC index: "spam PATH" or "ham PATH" on each line'


def messages_in(paths: Sequence[str]) -> Iterator[Stored]:
    """A missing path is found out at once, before any work is done."""
    for path in paths:
        if path != "-" and not os.path.exists(path):
            raise Problem(f"{path}: no such file or folder")
    return chain.from_iterable(map(read_path, paths))
