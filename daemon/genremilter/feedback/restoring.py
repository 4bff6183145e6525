"""Put a backup in the store's place, while the daemon may be using it."""

import os
import time
from collections.abc import Callable
from contextlib import closing
from itertools import count
from pathlib import Path

from sqlalchemy import Connection, exists, select

from genremilter.errors import Problem
from genremilter.feedback.history import Progress
from genremilter.feedback.learner import await_learning
from genremilter.settings import Settings
from genremilter.store.backups import opened_backup, write_backup
from genremilter.store.copying import Spared, copy_tables
from genremilter.store.database import Database
from genremilter.store.files import ensure_folder
from genremilter.store.presence import daemon_runs
from genremilter.store.schema import blobs, mail_users, placements
from genremilter.store.sqlite_file import Unusable, examine, file_of, is_missing


def restore(
    file: Path, settings: Settings, tell: Callable[[str], None], progress: Progress
) -> None:
    """Tells of each step once it is done, so that a later failure does not hide it."""
    ensure_folder(settings.state_dir)
    with opened_backup(file, settings.state_dir) as backup:
        if aside := _set_aside_if_unusable(settings):
            tell(f"the store was unusable, and is now {aside}")
        is_new = is_missing(settings.store_url)
        with closing(Database(settings.store_url)) as database:
            # Writers wait from here on, so all evidence is in either the kept store or the new.
            with database.writing(slowly=True) as writer, backup.reading() as reader:
                if not is_new:
                    tell(f"the store as it was: {_keep(database, settings.state_dir)}")
                copy_tables(reader, database, writer, _cursors(writer))
                _start_silence_anew(writer)
            tell(f"restored {file}")
            await_learning(settings, database, progress)


def _set_aside_if_unusable(settings: Settings) -> Path | None:
    store = file_of(settings.store_url)
    if store is None or is_missing(settings.store_url):
        return None
    try:
        examine(store)
        return None
    except Unusable as why:
        if daemon_runs(settings.state_dir):  # It would go on with the file that it has open.
            raise Problem(f"{store} {why}; stop the daemon, and restore again") from None
    aside = _unused_name(store.parent, "unusable")
    for suffix in ("-wal", "-shm", ""):
        if os.path.exists(f"{store}{suffix}"):
            os.rename(f"{store}{suffix}", f"{aside}{suffix}")
    return aside


def _keep(database: Database, state_dir: Path) -> Path:
    kept = _unused_name(state_dir, "replaced")
    write_backup(database, kept)
    if os.geteuid() == 0:
        owner = state_dir.stat()
        os.chown(kept, owner.st_uid, owner.st_gid, follow_symlinks=False)
    return kept


def _unused_name(folder: Path, word: str) -> Path:
    names = (folder / f"{word}-{time.strftime('%Y-%m-%d')}-{n}.sqlite" for n in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _cursors(connection: Connection) -> Spared:
    """A running gatherer has part of each cursor in memory, so the store's own must stay.

    That also keeps it from learning again what the restore undid. A store that has none takes the
    backup's, and the watcher catches up from there.
    """
    is_cursor = blobs.c.name.startswith("cursor ")
    return {blobs: is_cursor} if connection.scalar(select(exists().where(is_cursor))) else {}


def _start_silence_anew(connection: Connection) -> None:
    """Moves since the backup are lost, so its mail cannot be known to have been left alone."""
    waiting, watched = placements.c.scan_id.is_not(None), mail_users.c.plugin_since.is_not(None)
    connection.execute(placements.update().where(waiting).values(scan_id=None))
    connection.execute(mail_users.update().where(watched).values(plugin_since=time.time()))
