"""`genremilter backup`"""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from genremilter.errors import Problem
from genremilter.settings import Settings
from genremilter.store.backups import write_backup
from genremilter.store.database import Database
from genremilter.store.sqlite_file import file_of, is_missing


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the backup to write")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")


def run(arguments: Namespace, settings: Settings) -> None:
    file, store = arguments.file, file_of(settings.store_url)
    if is_missing(settings.store_url):
        raise Problem(f"there is no store at {store}")
    if store and file.exists() and file.samefile(store):
        raise Problem(f"{file} is the store itself")
    with closing(Database(settings.store_url)) as database:
        write_backup(database, file, arguments.overwrite)
    print(f"wrote {file}, {file.stat().st_size / 1e6:.1f} MB")
