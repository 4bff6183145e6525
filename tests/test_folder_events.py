"""What folder events mean, how silence counts and how the spool is read, without a server."""

import base64
import os
import random
import shutil
import threading
import time

import pytest

from genremilter.errors import Problem
from genremilter.feedback.events import Cause, Folder, folder_of
from genremilter.feedback.intake import Intake
from genremilter.feedback.spool import follow_spool
from genremilter.message.reading import read_message
from genremilter.settings import load_settings
from genremilter.store.backend import StoreProblem
from genremilter.store.database import Database
from genremilter.store.records import KEPT_MESSAGE_BYTES
from rig import mail
from rig.office import BOB, HOUR, Office
from rig.product import wait_for

INBOX, OWN, JUNK, TRASH, ARCHIVE, OUTGOING = Folder
HAM, SPAM = mail.sample("ham", 1), mail.sample("spam", 1)
REPORT, RESCUE = ("move", True), ("move", False)


@pytest.fixture(scope="module")
def empty_store(tmp_path_factory):
    file = tmp_path_factory.mktemp("empty") / "store.sqlite"
    Database(f"sqlite:///{file}").close()
    return file


@pytest.fixture
def office(tmp_path, empty_store, store):
    shutil.copy(empty_store, tmp_path)
    office = Office(tmp_path, store)
    yield office
    office.database.close()


@pytest.mark.parametrize(
    ("path", "action", "said"),
    [
        ((INBOX, JUNK), "pass", [REPORT]),
        ((INBOX, OWN), "pass", []),
        ((INBOX, TRASH, INBOX), "pass", []),
        ((INBOX, TRASH, JUNK), "pass", [REPORT]),
        ((INBOX, JUNK, INBOX, JUNK), "pass", [REPORT, RESCUE, REPORT]),
        ((JUNK, OWN), "tag", [RESCUE]),
        ((JUNK, TRASH), "tag", []),
        ((JUNK, ARCHIVE), "tag", []),
        ((JUNK, TRASH, INBOX), "tag", [RESCUE]),
        ((JUNK, TRASH, JUNK), "tag", []),
        ((INBOX, JUNK), "tag", []),
        ((JUNK, INBOX, JUNK), "tag", [RESCUE, REPORT]),
    ],
)
@pytest.mark.parametrize("by_append", [False, True])
def test_moves(office, path, action, said, by_append):
    raw = office.scanned(HAM, action)
    for step, folder in enumerate(path[1:]):
        if by_append:
            office.event(Cause.APPENDED, folder, raw)
            office.event(Cause.FLAGGED, path[step], raw, "\\deleted")
            office.event(Cause.GONE, path[step], raw)
        else:
            office.move(raw, path[step], folder)
    assert office.said() == said


def test_flags_on_arrival_say_nothing(office):
    office.event(Cause.ARRIVED, JUNK, office.scanned(SPAM), "$junk")
    office.event(Cause.ARRIVED, INBOX, office.scanned(HAM), "$notjunk \\flagged")
    office.event(Cause.APPENDED, INBOX, mail.sample("ham", 2), "$notjunk \\answered")
    assert office.said() == []


def test_an_event_counts_once_however_it_is_seen(office):
    raw = office.scanned(SPAM)
    flagged = office.event(Cause.FLAGGED, INBOX, raw, "$junk")
    moved = office.move(raw, INBOX, JUNK)
    office.move(raw, INBOX, JUNK, source="imap")
    rescued = office.move(raw, JUNK, INBOX)
    office.intake.take([flagged, moved, rescued])
    assert office.said() == [("flag", True), RESCUE]


def test_a_move_counts_though_another_source_saw_the_arrival_first(office):
    raw = office.scanned(SPAM)
    office.event(Cause.ARRIVED, JUNK, raw, source="imap")
    office.move(raw, INBOX, JUNK, time=office.now - 0.5)
    assert office.said() == [REPORT]


def test_an_import_is_no_flood(office):
    for number in range(40):
        office.event(Cause.APPENDED, JUNK, mail.sample("spam", number))
    assert len(office.said()) == 10
    office.event(Cause.APPENDED, JUNK, office.scanned(HAM))
    assert len(office.said()) == 11


def test_our_filing_is_known_without_its_scan(office):
    ours = b"X-Spam-Flag: YES\nX-Genremilter-Id: 0123\n" + SPAM
    office.move(ours, INBOX, JUNK)
    assert office.said() == []
    office.move(ours, JUNK, INBOX)
    office.move(b"X-Spam-Flag: YES\n" + HAM, INBOX, JUNK)
    assert office.said() == [RESCUE, REPORT]


@pytest.mark.parametrize("attachments", [0, 3])
def test_a_scan_is_learned_from_unless_its_id_is_forged(office, attachments):
    content = base64.encodebytes(random.Random(1).randbytes(70_000)).decode()
    part = f"Content-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n{content}"
    real = office.scanned(mail.multipart("\nthe agenda", *[part] * attachments))
    for raw in (real.replace(b"the agenda", b"cheap pills"), real):
        office.move(raw[:KEPT_MESSAGE_BYTES], INBOX, JUNK)
    office.move(real, INBOX, JUNK, source="imap")
    forged, genuine = office.evidence()
    assert (forged.scan_id, b"cheap pills" in forged.regions) == (None, True)
    assert (genuine.context, b"as-scanned" in genuine.regions) == ("inbox", True)


def test_every_name_of_a_user_is_one_user(office):
    for login in ("Bob@Example.ORG", "bob+lists@example.org", "Robert+x@example.org", "bob", "cat"):
        office.move(SPAM, INBOX, JUNK, login=login)
    assert [row.user for row in office.evidence()] == [BOB, "cat"]


def test_silence_counts_once_and_a_later_move_replaces_it(office):
    office.move(mail.sample("spam", 2), INBOX, JUNK)
    left = office.scanned(HAM, to="cat@example.org\nRobert+shop@example.org")
    office.scanned(SPAM, "tag")
    office.scanned(mail.sample("spam", 3), "reject")
    assert office.silence() == [], "the user has not been seen since"
    office.move(mail.sample("spam", 4), INBOX, JUNK)
    assert office.silence() == office.silence() == [False, True]
    office.move(left, INBOX, JUNK)
    assert office.evidence()[-1].replaces


def test_silence_needs_a_user_who_moves_mail_and_a_day(office):
    office.event(Cause.FLAGGED, INBOX, mail.sample("ham", 2), "\\answered")
    office.scanned(HAM)
    office.event(Cause.FLAGGED, INBOX, mail.sample("ham", 3), "\\answered")
    office.now = time.time() - 23 * HOUR
    office.move(mail.sample("spam", 2), INBOX, JUNK)
    office.scanned(mail.sample("ham", 4))
    office.move(mail.sample("spam", 3), INBOX, JUNK)
    assert office.silence() == []


@pytest.mark.parametrize(
    ("action", "cause", "folder", "flags"),
    [
        ("pass", Cause.MOVED, TRASH, ""),
        ("pass", Cause.FLAGGED, INBOX, "\\deleted"),
        ("pass", Cause.GONE, INBOX, ""),
        ("pass", Cause.ARRIVED, JUNK, ""),
        ("tag", Cause.FLAGGED, JUNK, "\\answered"),
    ],
)
def test_what_ends_silence(office, action, cause, folder, flags):
    office.move(mail.sample("spam", 2), INBOX, JUNK)
    scan_id = read_message(office.scanned(HAM, action)).scan_id
    office.event(cause, folder, b"", flags, scan_id=scan_id)
    office.move(mail.sample("spam", 3), INBOX, JUNK)
    assert office.silence() == []


def test_silence_waits_for_a_backlog_in_the_spool(office):
    office.move(mail.sample("spam", 2), INBOX, JUNK)
    trashed = office.scanned(HAM)
    office.move(mail.sample("spam", 3), INBOX, JUNK)
    reader = office.reader()
    office.spool("1-a", trashed, "Trash")
    assert office.silence() == []
    reader.take_waiting()
    office.scanned(mail.sample("ham", 2))
    office.move(mail.sample("spam", 4), INBOX, JUNK)
    assert office.silence() == [False]


def test_events_in_one_tick_keep_their_order_across_a_crash(office):
    reader = office.reader()

    def write():
        office.spool("99-z", SPAM)
        office.spool("100-y", SPAM, "INBOX", "Junk")

    write()
    reader.take_waiting()
    write()  # As if the daemon had died before it deleted them.
    office.spool("101-x", SPAM)
    office.reader().take_waiting()
    assert office.said() == [REPORT, RESCUE, REPORT]


def test_what_is_no_event_is_set_aside(office, tmp_path):
    reader, events = office.reader(), office.settings.spool / "events"
    private = office.spool("private", HAM).rename(tmp_path / "private")
    (events / "symlink").symlink_to(private)
    (events / "link").hardlink_to(private)
    os.mkfifo(events / "fifo.tmp")
    (events / "folder").mkdir()
    (events / os.fsdecode(b"junk\xff")).write_bytes(b"\0" * 20)
    office.spool("1-abandoned.tmp", HAM)
    office.spool("2-unfinished.tmp", HAM).touch()
    office.spool("3-event", SPAM + b"long " * 100_000)
    wait_for(lambda: reader.take_waiting() or os.listdir(events) == ["2-unfinished.tmp"])
    assert office.counts == {"spool_rejected": 5}
    assert [len(row.message) for row in office.evidence()] == [KEPT_MESSAGE_BYTES]
    assert private.exists()


def test_events_outlast_a_failing_store(office, monkeypatch, caplog):
    office.reader()
    file, failures = office.spool("1-a", SPAM), [StoreProblem("disk full"), OSError("disk full")]

    def take(events, cursors):
        if failures:
            raise failures.pop()
        Intake.take(office.intake, events, cursors)
        threading.Event().wait()  # Nothing else ends the thread's polling.

    monkeypatch.setattr(office.intake, "take", take)
    arguments = (office.settings, office.intake, office.count)
    threading.Thread(target=follow_spool, args=arguments, daemon=True).start()
    assert wait_for(office.said) == [REPORT]
    assert file.exists(), "it may go only once the intake has returned"
    assert caplog.messages == ["events wait in the spool: disk full"]


@pytest.mark.parametrize(
    ("name", "attributes", "folder"),
    [
        ("inbox", [], INBOX),
        ("INBOX.Spam", [], JUNK),
        ("Rubbish", ["\\HasNoChildren", "\\Junk"], JUNK),
        ("Quarantäne", [], JUNK),
        ("Old/2020", [], TRASH),
        ("Archive/2026", [], ARCHIVE),
        ("Sent Items", [], OUTGOING),
        ("Projects/Spam", [], OWN),
    ],
)
def test_folder_names(site, name, attributes, folder):
    site.configure('junk_folders = ["Quarantäne"]\ntrash_folders = ["OLD"]')
    assert folder_of(name, load_settings(site.config), attributes) is folder


def test_users_table(site):
    site.configure('[users]\n"Bob@example.org" = ["Sales@example.org", "bob"]')
    user_of = load_settings(site.config).user_of
    assert {user_of(name) for name in ("SALES+eu@example.org", "Bob", BOB)} == {BOB}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[users]\nbob = "robert"', "users: expected a list"),
        ('junk_folders = "Spam"', "junk_folders: expected a list"),
        ('[imap]\nurl = "imaps://bob@mx"', r"expected \[\[imap\]\] tables"),
        ('[[imap]]\nurl = "imaps://bob@mx"', "imap 1: password_file is missing"),
        ('[[imap]]\npassword = "sesame"', "unknown key password"),
        ('[[imap]]\nusers = "bob"', "users: expected a list"),
        ('[[imap]]\nurl = "mx:993"\npassword_file = "p"', "url: expected imaps://"),
        ('[[imap]]\nurl = "imaps://bob:sesame@mx"\npassword_file = "p"', "in password_file"),
    ],
)
def test_mistakes_in_the_settings(site, text, complaint):
    site.configure(text)
    with pytest.raises(Problem, match=complaint) as raised:
        load_settings(site.config)
    assert "sesame" not in str(raised.value)
