"""`genremilter restore`"""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from genremilter.cli.terminal import progress
from genremilter.feedback.restoring import restore
from genremilter.scoring import CurrentModel, readiness
from genremilter.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a file that `backup` wrote")


def run(arguments: Namespace, settings: Settings) -> None:
    restore(arguments.file, settings, print, partial(progress, "learning"))
    print(readiness(CurrentModel(settings.state_dir).get().ensemble.unready()))
