"""Users move mail in a real Dovecot that has the shipped plugin, and the daemon learns."""

import itertools
import os
import re
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from genremilter.feedback.spool_folder import SpoolFolder
from rig import mail, mta
from rig.dovecot import Dovecot
from rig.mailbox import Mailbox
from rig.plugin import SHIPPED, start_with_plugin
from rig.postfix import Postfix, on_the_wire
from rig.product import Daemon, Site, wait_for

REPORT, RESCUE = ("move", True), ("move", False)
DAEMON_UID, ANN_UID, CAT_UID = 64010, 64011, 64012
NUMBERS = itertools.count(1000)


def start(site, dovecot, settings=""):
    site.spool = dovecot.home / "spool"
    site.configure(f'spool = "{site.spool}"\n{settings}')
    SpoolFolder(site.spool).set_up()
    start_with_plugin(dovecot, site.spool)


def waiting(site):
    return list((site.spool / "events").iterdir())


def said(site, user):
    wait_for(lambda: not waiting(site))
    with closing(sqlite3.connect(site.state / "store.sqlite")) as store:
        query = "SELECT kind, spam FROM evidence WHERE user = ? ORDER BY position"
        return store.execute(query, [user]).fetchall()


def filtered(daemon, label):
    raw = mail.sample(label, next(NUMBERS))
    added = mta.scan(daemon.milter, raw).added
    return "".join(f"{name}: {value}\n" for name, value in added.items()).encode() + raw


def complaints(dovecot):
    return re.findall(r".*(?:Error|Warning|Panic):.*", dovecot.log())


@pytest.fixture
def dovecot():
    with Dovecot() as dovecot:
        yield dovecot
        assert complaints(dovecot) == []


# Ham is delivered to the Inbox and spam to Junk; "unfiltered" mail has no scan.
TABLE = {
    "to Junk": ("ham", ["move Junk"], [REPORT]),
    "to Junk by its name": ("ham", ["move Spam"], [REPORT]),
    "to Junk by APPEND": ("ham", ["append Junk"], [REPORT]),
    "to Junk with no scan": ("unfiltered", ["move Junk"], [REPORT]),
    "$Junk": ("ham", ["set $Junk"], [("flag", True)]),
    "$Junk cleared": ("ham", ["set $Junk", "move Junk", "clear $Junk"], [("flag", True)]),
    "rescue": ("spam", ["move INBOX"], [RESCUE]),
    "rescue to an own folder": ("spam", ["move $(id) `x` '\" ${1} -é"], [RESCUE]),
    "rescue by APPEND": ("spam", ["append INBOX"], [RESCUE]),
    "rescue through Trash": ("spam", ["move Trash", "move INBOX"], [RESCUE]),
    "$NotJunk and a rescue": ("spam", ["set $NotJunk", "move INBOX"], [("flag", False)]),
    "Junk to Trash": ("spam", ["move Trash"], []),
    "Junk to Archive": ("spam", ["move Archive"], []),
    "expunged": ("spam", ["expunge"], []),
    "our own filing": ("spam", ["set $Junk"], []),
    "our own filing with no scan": ("expired", ["set $Junk", "move Spam"], []),
    "answered": ("ham", ["set \\Answered \\Seen"], [("reply", False)]),
    "flagged": ("ham", ["set \\Flagged"], [("flag", False)]),
    "answered in Junk": ("spam", ["set \\Answered \\Flagged"], []),
    "moved back": ("ham", ["move Junk", "move INBOX", "move Junk"], [REPORT, RESCUE, REPORT]),
    "moved back by APPEND": ("ham", ["append Junk", "append INBOX"], [REPORT, RESCUE]),
}


@pytest.fixture(scope="module")
def table(shared_site, tmp_path_factory):
    """What each row's user said. All act before any is looked at, so that they share the wait."""
    site = Site(tmp_path_factory.mktemp("table"))
    shutil.copytree(shared_site.state, site.state)
    users = {row: f"user{number}@example.org" for number, row in enumerate(TABLE)}
    with Dovecot() as dovecot:
        start(site, dovecot)
        with Daemon(site) as daemon:
            arrivals = {
                "unfiltered": mail.sample("ham", 999),
                "expired": b"X-Spam-Flag: YES\nX-Genremilter-Id: 0123\n" + mail.sample("spam", 999),
                **{label: filtered(daemon, label) for label in ("ham", "spam")},
            }
            for row, (label, steps, _) in TABLE.items():
                dovecot.deliver(users[row], arrivals[label])
                with dovecot.login(users[row]) as client:
                    mailbox = Mailbox(client, "Junk" if label in ("spam", "expired") else "INBOX")
                    for step in steps:
                        verb, _, folder = step.partition(" ")
                        if verb == "move" and not client.folder_exists(folder):
                            client.create_folder(folder)
                        mailbox.do(step)
            found = {row: said(site, user) for row, user in users.items()}
            kinds = [kind for words in found.values() for kind, _ in words]
            for kind in ("move", "flag", "reply"):
                total = daemon.metric("feedback_total", source="dovecot", kind=kind)
                assert total == kinds.count(kind)
            assert re.search(r'feedback_total\{genre="\w+",kind="move",', daemon.get("/metrics"))
        assert complaints(dovecot) == []
    shutil.rmtree(site.state)
    return found


@pytest.mark.parametrize("row", TABLE)
def test_table(table, row):
    assert table[row] == TABLE[row][2]


def test_only_what_can_be_used_is_spooled(site, dovecot):
    start(site, dovecot)
    raw = b"X-Genremilter-Id: 0123\n" + mail.message("private words")
    dovecot.deliver("bob", raw, b"X-Spam-Flag: YES\n" + raw)
    with dovecot.login("bob") as client:
        for folder in ("Own", "Drafts"):
            client.create_folder(folder)
        client.append("INBOX", mail.message(), ["$NotJunk", "\\Flagged"])
        client.append("Drafts", raw)
        mailbox = Mailbox(client, "INBOX")
        for step in ("set \\Seen", "clear \\Flagged", "set $Label1", "move Own", "move Archive"):
            mailbox.do(step)
        client.append("Sent", raw)
        mailbox.select("Sent")
        for step in ("set \\Answered", "move Trash"):
            mailbox.do(step)
        assert waiting(site) == []
        mailbox.select("INBOX")
        for step in ("move Trash", "expunge"):
            mailbox.do(step)
    assert [file.read_bytes()[-6:] for file in waiting(site)] == [b"\x000123\0"] * 2


def test_a_long_message_is_cut_and_its_flags_stay(site, dovecot):
    start(site, dovecot)
    dovecot.deliver("bob", mail.message("a line of words\n" * 100_000))
    with dovecot.login("bob") as client:
        mailbox = Mailbox(client, "INBOX")
        for step in ("set \\Seen $Label1", "move Junk"):
            mailbox.do(step)
        assert set(client.get_flags([1])[1]) - {b"\\Recent"} == {b"\\Seen", b"$Label1"}
    (event,) = waiting(site)
    assert event.stat().st_size < 132_000


def test_an_import_and_mail_left_alone(trained, dovecot):
    start(trained, dovecot, f"silence_hours = {3 / 3600}")
    bob = "bob@example.org"
    with Daemon(trained) as daemon, dovecot.login(bob) as client:
        for number in range(30):
            client.append("Junk", mail.sample("spam", number), ["$Junk"])
        assert said(trained, bob) == [REPORT] * 10
        for step in ("move Trash", "expunge"):
            dovecot.deliver(bob, filtered(daemon, "ham"))
            Mailbox(client, "INBOX").do(step)
        dovecot.deliver(bob, *(filtered(daemon, label) for label in ("ham", "spam", "ham")))
        Mailbox(client, "INBOX").do("set \\Answered")
        wait_for(lambda: daemon.metric("feedback_total", source="dovecot", kind="silence") >= 2)
        assert said(trained, bob)[10:] == [("reply", False), ("silence", False), ("silence", True)]


def test_whole_loop(trained, dovecot):
    start(trained, dovecot)
    bob = "bob@example.org"

    def similar():
        body = "regatta mooring spinnaker harbour tide berth keel rudder " * 5
        header = f"Message-ID: <{next(NUMBERS)}@yachts.example>\n"
        return mail.message(body, "Regatta berths", header=header).replace(b"ann@", b"club@")

    def is_flagged():
        return mta.scan(daemon.milter, probe).added["X-Spam-Flag"] == "YES"

    def arrive():
        def sizes():
            return {name: client.select_folder(name)[b"EXISTS"] for name in ("INBOX", "Junk")}

        before = sizes()
        smtp.sendmail("sender@example.net", bob, on_the_wire(similar()))
        (folder,) = wait_for(lambda: [name for name, n in sizes().items() if n > before[name]])
        return Mailbox(client, folder), folder

    probe = similar()
    with (
        Daemon(trained) as daemon,
        Postfix() as postfix,
        postfix.start(daemon.milter, dovecot.transport).connect() as smtp,
        dovecot.login(bob) as client,
    ):
        unlearned = trained.score(probe)
        mailbox, folder = arrive()
        assert folder == "INBOX"
        mailbox.do("move Junk")
        wait_for(lambda: is_flagged() and trained.score(probe) > unlearned)
        mailbox, folder = arrive()
        assert folder == "Junk"
        mailbox.do("move INBOX")
        wait_for(lambda: not is_flagged())
        assert arrive()[1] == "INBOX"
        assert said(trained, bob) == [REPORT, RESCUE]


def test_500_moves_are_learned_once_though_the_daemon_is_killed(trained, dovecot):
    start(trained, dovecot)
    dovecot.deliver("bob", *(mail.sample("spam", number) for number in range(2000, 2500)))
    with dovecot.login("bob") as client:
        client.select_folder("INBOX")
        client.move(client.search(), "Junk")
    time.sleep(0.5)
    with Daemon(trained) as daemon:
        wait_for(lambda: len(waiting(trained)) < 500)
        for role in ("gatherer", "learner"):
            daemon.kill(role)
        daemon.process.kill()
        daemon.kill(r"\w+")
    with Daemon(trained) as daemon:
        assert said(trained, "bob") == [REPORT] * 500
        assert daemon.metric("feedback_total", source="dovecot") == 500


def test_overflow_is_counted_once(site, dovecot):
    start(site, dovecot)
    os.truncate(site.spool / "held", 16 * (100_000 - 2))
    long = mail.message("a line of words\n" * 20_000)
    dovecot.deliver("bob", *(mail.sample("spam", number) for number in range(4)), long)
    with dovecot.login("bob") as client:
        client.select_folder("INBOX")
        client.move(client.search(), "Junk")
        assert len(waiting(site)) == 2
        with Daemon(site) as daemon:
            assert wait_for(lambda: daemon.metric("spool_overflow_total")) == 3
        with Daemon(site) as daemon:
            Mailbox(client, "Junk").do("move INBOX")
            assert said(site, "bob") == [REPORT, REPORT, RESCUE]
            assert daemon.metric("spool_overflow_total") == 0


def test_events_are_private_but_for_the_daemon(site, dovecot):
    def can(uid, *command):
        done = subprocess.run(command, user=uid, group=uid, extra_groups=[], capture_output=True)
        return done.returncode == 0

    dovecot.add_system_user("ann", ANN_UID)
    start(site, dovecot)
    for path in (site.spool, *site.spool.iterdir()):
        os.chown(path, DAEMON_UID, DAEMON_UID)
    dovecot.deliver("ann", mail.message())
    with dovecot.login("ann") as client:
        Mailbox(client, "INBOX").do("move Junk")
    (event,) = waiting(site)
    assert event.stat().st_uid == ANN_UID
    commands = (("ls", event.parent), ("cat", site.spool / "held"), ("cat", event), ("rm", event))
    assert [can(CAT_UID, *command) for command in commands] == [False] * 4
    assert [can(DAEMON_UID, *command) for command in commands] == [True] * 4


def test_both_configurations_name_the_same_things():
    def values(version):
        text = (SHIPPED / f"dovecot-{version}.conf").read_text()
        return re.findall(r"genremilter_\w+ = .*|/etc/dovecot/genremilter\S*", text)

    assert values("2.3") == values("2.4")
