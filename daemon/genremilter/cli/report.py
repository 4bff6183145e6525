"""`genremilter report`"""

from argparse import ArgumentParser, Namespace
from itertools import repeat

from genremilter.cli.inputs import PATH_HELP, messages_in
from genremilter.cli.teaching import teach
from genremilter.errors import Problem
from genremilter.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("label", choices=["spam", "ham"], help="what the user says that it is")
    parser.add_argument("--user", required=True, metavar="ADDRESS", help="whose word this is")
    parser.add_argument("paths", nargs="+", metavar="PATH", help=PATH_HELP)


def run(arguments: Namespace, settings: Settings) -> None:
    user = arguments.user.strip().lower()
    if not user or not user.isprintable():
        raise Problem(f"--user: expected an address (got {arguments.user!r})")
    teach(zip(repeat(arguments.label == "spam"), messages_in(arguments.paths)), user, settings)
