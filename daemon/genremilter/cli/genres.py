"""`genremilter genres`"""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from functools import partial
from itertools import islice

from genremilter.cli.inputs import messages_in
from genremilter.cli.labelling import label_genres
from genremilter.cli.terminal import progress
from genremilter.errors import Problem
from genremilter.features.regions import Regions, extract_regions
from genremilter.feedback.learner import await_learning
from genremilter.feedback.site_router import adapted_router, confusions, install_router
from genremilter.message.reading import read_message
from genremilter.model.router import GENRES
from genremilter.model.router_training import f1_scores
from genremilter.settings import Settings
from genremilter.store.database import Database
from genremilter.store.files import ensure_folder
from genremilter.store.genre_labels import GenreLabel, read_genre_labels
from genremilter.store.scans import recent_regions

_POOL = 10_000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=["label", "evaluate", "retrain", "reset"],
        help="label mail; measure routers on the labels; route by them; or go back to the shipped",
    )
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="mail to label, instead of the recent scans"
    )


def run(arguments: Namespace, settings: Settings) -> None:
    if arguments.paths and arguments.action != "label":
        raise Problem(f"genres {arguments.action} takes no PATH")
    ensure_folder(settings.state_dir)
    with closing(Database(settings.store_url)) as database:
        if arguments.action == "label":
            count = label_genres(database, _pool(database, arguments.paths))
            print(f"{count} labels are stored; `genremilter genres retrain` puts them to use")
        elif arguments.action == "evaluate":
            _evaluate(_labels(database))
        else:
            labels = _labels(database) if arguments.action == "retrain" else []
            install_router(database, adapted_router(labels) if labels else None)
            await_learning(settings, database, partial(progress, "relearning"))
            print(f"routing by {len(labels)} labels" if labels else "routing by the shipped router")


def _pool(database: Database, paths: list[str]) -> dict[bytes, Regions]:
    if "-" in paths:
        raise Problem("standard input takes your answers, so it cannot hold the mail")
    if paths:
        stored = progress("reading", islice(messages_in(paths), _POOL))
        messages = (read_message(each.raw) for each in stored)
        pool = {each.digest(): extract_regions(each) for each in messages if each.fields}
    else:
        with database.reading() as connection:
            pool = recent_regions(connection, _POOL)
    if not pool:
        raise Problem("found no mail to label; name a mailbox, or let the daemon scan some first")
    return pool


def _labels(database: Database) -> list[GenreLabel]:
    with database.reading() as connection:
        labels = read_genre_labels(connection)
    if not labels:
        raise Problem("there are no genre labels yet; give some with `genremilter genres label`")
    return labels


def _evaluate(labels: list[GenreLabel]) -> None:
    print(f"{len(labels)} labels. They were picked as hard cases, so other mail is routed better.")
    for name, confusion in confusions(labels).items():
        print(f"\n{name}: accuracy {confusion.trace() / confusion.sum():.2f}")
        print("label, routed to", *(f"{genre[:6]:>6}" for genre in GENRES), "    F1")
        for genre, f1 in f1_scores(confusion).items():
            counts = (f"{count:6}" for count in confusion[GENRES.index(genre)])
            print(f"{genre:16}", *counts, f"{f1:6.2f}")
