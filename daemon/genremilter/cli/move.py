"""`genremilter move`"""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from functools import partial

from genremilter.cli.terminal import progress
from genremilter.errors import Problem
from genremilter.feedback.learner import await_learning
from genremilter.feedback.outbox import Outbox
from genremilter.scoring import CurrentModel, readiness
from genremilter.settings import Settings
from genremilter.store.copying import copy_tables, is_unused
from genremilter.store.database import Database
from genremilter.store.files import ensure_folder
from genremilter.store.presence import daemon_runs
from genremilter.store.sqlite_file import file_of, is_missing


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="the new store, which must be empty")


def run(arguments: Namespace, settings: Settings) -> None:
    moved = arguments.load_settings(store=arguments.url)
    if moved.store_url == settings.store_url:
        raise Problem("that is the site's store already; name the old one with --store")
    if is_missing(settings.store_url):
        raise Problem(f"there is no store at {file_of(settings.store_url)}")
    if daemon_runs(settings.state_dir):
        raise Problem("stop the daemon first, or what it learns from now on would stay behind")
    ensure_folder(settings.state_dir)
    with closing(Database(settings.store_url)) as old, closing(Database(moved.store_url)) as new:
        Outbox(settings.state_dir).hand_over(old)
        with new.writing(slowly=True) as writer, old.reading() as reader:
            if not is_unused(writer):
                raise Problem(f"{new.name} holds a site already; nothing was moved")
            copy_tables(reader, new, writer, {})
        print(f"copied {old.name}, which is left as it was, to {new.name}")
        await_learning(moved, new, partial(progress, "learning"))
    print(readiness(CurrentModel(settings.state_dir).get().ensemble.unready()))
    print("now set `store` to the new URL in the settings, and start the daemon")
