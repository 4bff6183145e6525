"""`genremilter report`"""

from argparse import ArgumentParser, Namespace

from genremilter.cli.inputs import PATH_HELP, messages_in
from genremilter.cli.teaching import Labelled, teach
from genremilter.cli.terminal import user_name
from genremilter.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("label", choices=["spam", "ham"], help="what the user says that it is")
    parser.add_argument(
        "--user", required=True, type=user_name, metavar="ADDRESS", help="whose word this is"
    )
    parser.add_argument("paths", nargs="+", metavar="PATH", help=PATH_HELP)


def run(arguments: Namespace, settings: Settings) -> None:
    user = settings.user_of(arguments.user)
    spam = arguments.label == "spam"
    teach((Labelled(user, spam, message) for message in messages_in(arguments.paths)), settings)
