"""`backup` and `restore`, with and without a daemon."""

import os
import resource
import shutil
import sqlite3
import threading
import tracemalloc
from contextlib import closing

import pytest
from alembic import command, config
from sqlalchemy import create_engine, select

from genremilter.errors import Problem
from genremilter.feedback.events import Folder
from genremilter.feedback.history import unshown
from genremilter.feedback.restoring import restore
from genremilter.store.backups import write_backup
from genremilter.store.blobs import write_blob
from genremilter.store.copying import copy_store
from genremilter.store.database import Database
from genremilter.store.presence import daemon_runs
from genremilter.store.schema import REVISION, metadata, state
from rig import mail, mta
from rig.office import Office
from rig.product import Daemon, wait_for
from rig.watched import query

PROBE = mail.sample("spam", 900)


@pytest.fixture(scope="module")
def backup(shared_site, tmp_path_factory):
    file = tmp_path_factory.mktemp("backups") / "Monday's 100% ?.sqlite"
    shared_site.run("backup", file)
    return file


def contents(database):
    with database.reading() as connection:
        tables = [table for table in metadata.sorted_tables if table is not state]
        return {table.name: set(connection.execute(select(table))) for table in tables}


def change(file, sql):
    with closing(sqlite3.connect(file)) as store, store:
        store.execute(sql)


def refusal(site, *words, **options):
    status, _, errors = site.attempt(*words, **options)
    assert status == 1 and errors.count("\n") == 1, errors
    return errors


def test_backup_and_restore_while_mail_flows(trained, tmp_path):
    file, answers, done = tmp_path / "backup", [], threading.Event()
    for path in (trained.state, *trained.state.iterdir()):
        os.chown(path, 64002, 64002)

    def send():
        while not done.wait(0.02):
            answers.append(mta.scan(daemon.milter, mail.sample("ham", len(answers))))

    with Daemon(trained) as daemon:
        sender = threading.Thread(target=send)
        sender.start()
        try:
            at_backup = mta.scan(daemon.milter, PROBE).score
            trained.run("backup", file)
            trained.run("train", "--ham", "-", stdin=PROBE)
            later = mta.scan(daemon.milter, PROBE).score
            assert "ready to flag" in trained.run("restore", file)
            assert mta.scan(daemon.milter, PROBE).score == at_backup != later
            (kept,) = trained.state.glob("replaced-*")
            trained.run("restore", kept)
            assert mta.scan(daemon.milter, PROBE).score == later
            assert sender.is_alive()
        finally:
            done.set()
            sender.join()
        last = mta.scan(daemon.milter, PROBE).added["X-Genremilter-Id"]
        wait_for(lambda: query(trained, "SELECT 1 FROM scans WHERE id = ?", last))
        assert {path.stat().st_uid for path in trained.state.iterdir()} == {64002}
    assert {answer.added["X-Spam-Flag"] for answer in answers} == {"NO"}


def test_a_backup_is_one_private_file_which_restores_a_new_site(backup, shared_site, site):
    before = backup.read_bytes()
    assert "as it was" not in site.run("restore", backup)
    assert site.score(PROBE) == shared_site.score(PROBE)
    assert list(backup.parent.iterdir()) == [backup]
    assert (backup.stat().st_mode & 0o777, backup.read_bytes()) == (0o600, before)


def test_a_backup_replaces_nothing_unasked_and_is_never_partial(shared_site, site, tmp_path):
    folder = tmp_path / "backups"
    file = folder / "backup"
    assert "no store" in refusal(site, "backup", file)
    assert "folder that exists" in refusal(shared_site, "backup", file)
    folder.mkdir()
    file.write_text("precious")
    assert "--overwrite" in refusal(shared_site, "backup", file)
    store = shared_site.state / "store.sqlite"
    assert "the store itself" in refusal(shared_site, "backup", "--overwrite", store)

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (800_000, 800_000))

    refusal(shared_site, "backup", "--overwrite", file, preexec_fn=little_room)
    assert (list(folder.iterdir()), file.read_text()) == ([file], "precious")
    shared_site.run("backup", "--overwrite", file)
    assert file.read_bytes().startswith(b"SQLite")


SPOILERS = {
    "empty": (lambda file: file.write_bytes(b""), "not a genremilter store"),
    "text": (lambda file: file.write_bytes(PROBE), "not a store"),
    "cut short": (lambda file: os.truncate(file, file.stat().st_size // 2), "damaged"),
    "a changed word": (
        lambda file: file.write_bytes(file.read_bytes().replace(b"casino", b"casinO", 1)),
        "checksum",
    ),
    "another program's": (lambda file: change(file, "DROP TABLE state"), "not a genremilter"),
    "newer": (lambda file: change(file, "UPDATE alembic_version SET version_num = 99"), "newer"),
}


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_a_bad_backup_changes_nothing(backup, tmp_path, spoiler):
    spoil, complaint = SPOILERS[spoiler]
    office, file = Office(tmp_path), shutil.copy(backup, tmp_path / "bad")
    office.move(office.scanned(PROBE), Folder.INBOX, Folder.JUNK)
    spoil(file)
    before = contents(office.database), set(tmp_path.iterdir())
    with pytest.raises(Problem, match=f"^{file} .*{complaint}"):
        restore(file, office.settings, print, unshown)
    assert (contents(office.database), set(tmp_path.iterdir())) == before


def test_a_backup_in_the_first_schema_is_restored_and_left_as_it_is(site, tmp_path):
    file = tmp_path / "old"
    with create_engine(f"sqlite:///{file}").begin() as connection:
        alembic = config.Config(attributes={"connection": connection})
        alembic.set_main_option("script_location", "genremilter.store:migrations")
        command.upgrade(alembic, "1")
        write_blob(connection, "note", b"old")
    before = file.read_bytes()
    site.run("restore", file)
    assert query(site, "SELECT data, version_num FROM blobs, alembic_version") == [
        (b"old", REVISION)
    ]
    assert file.read_bytes() == before


def test_a_damaged_store_is_set_aside_once_the_daemon_has_stopped(backup, shared_site, trained):
    (trained.state / "store.sqlite").write_bytes(PROBE)
    with Daemon(trained):
        wait_for(lambda: daemon_runs(trained.state))
        assert "stop the daemon" in refusal(trained, "restore", backup)
    assert "unusable" in trained.run("restore", backup)
    assert [file.read_bytes() for file in trained.state.glob("unusable-*.sqlite")] == [PROBE]
    assert trained.score(PROBE) == shared_site.score(PROBE)


def test_sources_keep_their_place_and_lost_moves_do_not_pass_for_silence(tmp_path):
    office, file = Office(tmp_path), tmp_path / "backup"
    office.move(office.scanned(mail.sample("spam", 1)), Folder.INBOX, Folder.JUNK)
    missed = office.scanned(PROBE)
    office.move(office.scanned(mail.sample("spam", 2)), Folder.INBOX, Folder.JUNK)
    office.intake.take([], {"imap bob": b"then", "imap bob Old": b"then"})
    write_backup(office.database, file)
    office.move(missed, Folder.INBOX, Folder.JUNK)
    office.intake.take([], {"imap bob": b"now"})
    restore(file, office.settings, print, unshown)
    assert (office.intake.cursor("imap bob"), office.silence()) == (b"now", [])

    (tmp_path / "new").mkdir()
    new = Office(tmp_path / "new")
    restore(file, new.settings, print, unshown)
    assert new.intake.cursor("imap bob") == b"then"


def test_a_copy_replaces_every_table_in_bounded_memory(tmp_path):
    office, target = Office(tmp_path), Database(f"sqlite:///{tmp_path}/target")
    office.move(office.scanned(PROBE), Folder.INBOX, Folder.JUNK)
    with office.database.writing() as connection, target.writing() as other:
        write_blob(other, "stale", b"")
        for number in range(2000):
            write_blob(connection, str(number), bytes(20_000))
    tracemalloc.start()
    copy_store(office.database, target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6
    assert contents(target) == contents(office.database)
