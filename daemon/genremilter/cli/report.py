"""`genremilter report`"""

from argparse import ArgumentParser, Namespace

from genremilter.cli.inputs import PATH_HELP, messages_in
from genremilter.cli.teaching import Labelled, teach
from genremilter.errors import Problem
from genremilter.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("label", choices=["spam", "ham"], help="what the user says that it is")
    parser.add_argument("--user", required=True, metavar="ADDRESS", help="whose word this is")
    parser.add_argument("paths", nargs="+", metavar="PATH", help=PATH_HELP)


def run(arguments: Namespace, settings: Settings) -> None:
    user = settings.user_of(arguments.user)
    if not user or not user.isprintable():
        raise Problem(f"--user: expected an address (got {arguments.user!r})")
    spam = arguments.label == "spam"
    teach((Labelled(user, spam, message) for message in messages_in(arguments.paths)), settings)
