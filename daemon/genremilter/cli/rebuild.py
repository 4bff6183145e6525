"""`genremilter rebuild`"""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from functools import partial

from genremilter.cli.terminal import progress
from genremilter.feedback.history import History
from genremilter.feedback.learner import await_learning
from genremilter.scoring import CurrentModel, readiness
from genremilter.settings import Settings
from genremilter.store import blobs, log
from genremilter.store.database import Database
from genremilter.store.files import ensure_folder


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--drop-base",
        action="store_true",
        help="discard the base snapshot for good, and learn the lasting sample in its place",
    )


def run(arguments: Namespace, settings: Settings) -> None:
    ensure_folder(settings.state_dir)
    with closing(Database(settings.store_url)) as database:
        base = None
        if arguments.drop_base:
            with database.reading() as connection:
                base = History(connection, settings).base_of_sample()
        with database.writing() as connection:
            if base:
                blobs.write_blob(connection, blobs.BASE, base)
            log.change_history(connection)
            lessons = log.count(connection)
        await_learning(settings, database, partial(progress, "relearning"))
        if base:
            database.release_free_space(erase=True)
    print(f"rebuilt from the base and {lessons} pieces of evidence")
    print(readiness(CurrentModel(settings.state_dir).get().ensemble.unready()))
