"""`genremilter train`"""

from argparse import ArgumentParser, Namespace
from itertools import chain
from pathlib import Path

from genremilter.cli.inputs import INDEX_HELP, PATH_HELP, messages_in
from genremilter.cli.teaching import Labelled, teach
from genremilter.errors import Problem
from genremilter.message.mailboxes import Stored, read_file
from genremilter.replay.index import read_index
from genremilter.settings import Settings
from genremilter.store.records import ADMIN


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--index", type=Path, help=INDEX_HELP)
    for flag in ("--spam", "--ham"):
        parser.add_argument(
            flag, nargs="+", action="extend", default=[], metavar="PATH", help=PATH_HELP
        )
    parser.add_argument(
        "--imap",
        nargs="*",
        metavar="USER",
        help="learn the Inbox and Junk of these [[imap]] accounts, or of all, as their users' word",
    )


def run(arguments: Namespace, settings: Settings) -> None:
    from_files = arguments.index or arguments.spam or arguments.ham
    if arguments.imap is not None:
        if from_files:
            raise Problem("--imap cannot be combined with --spam, --ham or --index")
        from genremilter.cli.train_imap import train_from_accounts  # Slow to import.

        train_from_accounts(arguments.imap, settings)
        return
    if not from_files:
        raise Problem("train needs --spam, --ham, --index or --imap")
    if [*arguments.spam, *arguments.ham].count("-") > 1:
        raise Problem("standard input can be read only once")
    entries = read_index(arguments.index) if arguments.index else []
    messages = chain(
        (Labelled(ADMIN, e.spam, Stored(e.name, read_file(e.path))) for e in entries),
        (Labelled(ADMIN, True, message) for message in messages_in(arguments.spam)),
        (Labelled(ADMIN, False, message) for message in messages_in(arguments.ham)),
    )
    teach(messages, settings)
