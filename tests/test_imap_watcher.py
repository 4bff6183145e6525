"""The daemon watches accounts on a real Dovecot, through restarts and faults."""

import email
import os
import re
from itertools import count

import pytest

from genremilter.feedback.imap.folders import TRACKED_MESSAGES
from genremilter.feedback.spool_folder import SpoolFolder
from rig import mail
from rig.dovecot import MASTER_PASSWORD, PASSWORD, Dovecot
from rig.folder_stories import LONG_AGO
from rig.plugin import start_with_plugin
from rig.postfix import Postfix, on_the_wire
from rig.product import Daemon, wait_for
from rig.watched import PATIENCE, User, account_table, await_watching, master_table, query

ANN, BOB = "ann@example.org", "bob@example.org"
FILE_JUNK = 'require "fileinto";\nif header :is "X-Spam-Flag" "YES" { fileinto "Junk"; }\n'


@pytest.fixture
def dovecot():
    with Dovecot() as dovecot:
        yield dovecot.start()


def samples(label, numbers):
    return [mail.sample(label, number) for number in numbers]


def test_whole_loop_through_postfix(trained):
    def offer(number):
        return mail.message(
            f"Timeshare resort voucher {number}: claim the seaside chalet holiday today.",
            f"Timeshare voucher {number}",
        ).replace(b"Ann <ann@example.net>", b"Resort <deals@resort.example>")

    def send(number):
        """Its score, and the folder in which it lands."""
        with postfix.connect() as smtp:
            smtp.sendmail("deals@resort.example", [BOB], on_the_wire(offer(number)))
        search = ["SUBJECT", f"voucher {number}"]
        found = []

        def has_landed():
            for folder in ("INBOX", "Junk"):
                bob.client.select_folder(folder)
                for data in bob.client.fetch(bob.client.search(search), ["RFC822"]).values():
                    found.extend([email.message_from_bytes(data[b"RFC822"]), folder])
            return found

        message, folder = wait_for(has_landed)
        return float(re.search(r"score=(\S+)", message["X-Spam-Status"])[1]), folder

    def move(source, target, change):
        before = trained.score(offer(0))
        bob.settle()
        bob.move(source, target)
        wait_for(lambda: (trained.score(offer(0)) - before) * change > 0)

    with Dovecot() as dovecot, Postfix() as postfix:
        script = dovecot.home / "mail" / "junk.sieve"
        script.write_text(FILE_JUNK)
        dovecot.start(
            f"protocol lmtp {{\n mail_plugins = sieve\n}}\nplugin {{\n sieve_before = {script}\n}}"
        )
        trained.configure(account_table(trained, BOB, dovecot.port))
        with Daemon(trained) as daemon, User(trained, dovecot, BOB) as bob:
            postfix.start(daemon.milter, dovecot.transport)
            await_watching(daemon)
            numbers = count(100)
            first, folder = send(next(numbers))
            assert folder == "INBOX"
            while folder == "INBOX":
                assert len(bob.evidence()) < 60
                for _ in range(7):
                    send(next(numbers))
                move("INBOX", "Junk", +1)
                score, folder = send(next(numbers))
            assert score > first
            reports, in_junk = len(bob.evidence()), len(bob.uids("Junk"))
            move("Junk", "INBOX", -1)
            bob.expect(*["move spam"] * reports, *["move ham"] * in_junk)
            wait_for(lambda: send(next(numbers))[1] == "INBOX")
            assert daemon.metric("feedback_total", source="imap", kind="move") == reports + in_junk


def test_first_start_downtime_and_new_uids(site, dovecot):
    site.configure(master_table(site, [ANN], dovecot.port))
    with User(site, dovecot, ANN) as ann:
        ann.watched = False
        ann.append("INBOX", *samples("ham", range(15)), flags=["\\Answered"], date=LONG_AGO)
        ann.append("Junk", *samples("spam", range(3)), flags=["$Junk"])
        with Daemon(site) as daemon:
            await_watching(daemon)
        ann.expect()

        ann.deliver(mail.message("Comes and goes while the daemon is down."))
        ann.client.move(ann.uids("Junk")[:1], "INBOX")
        ann.client.move(ann.uids("INBOX")[:-1], "Junk")
        ann.watched = True
        with Daemon(site) as daemon:
            ann.settle()
            assert sorted(ann.evidence()) == ["move ham"] + ["move spam"] * 16
        validity = ann.client.folder_status("Junk")[b"UIDVALIDITY"]

    dovecot.stop()
    for index in (dovecot.home / "mail" / ANN).rglob("dovecot*"):
        if "uidvalidity" not in index.name:
            index.unlink()
    with Daemon(site) as daemon:
        wait_for(lambda: "Connection refused" in daemon.log())
        dovecot.resume()
        with User(site, dovecot, ANN) as ann:
            assert ann.client.folder_status("Junk")[b"UIDVALIDITY"] != validity
            ann.settle()
            assert len(ann.evidence()) == 17
            ann.move("INBOX", "Junk")
            assert ann.evidence()[17:] == ["move spam"]
        wait_for(lambda: "working again" in daemon.log())
        assert MASTER_PASSWORD not in daemon.log()


def test_mail_too_old_to_track_and_a_lost_connection(site, dovecot):
    dovecot.deliver(ANN, mail.message())
    for number in range(TRACKED_MESSAGES + 20):
        file = dovecot.home / "mail" / ANN / "Maildir" / "cur" / f"{number}.old:2,S"
        file.write_bytes(mail.message(f"Number {number}.", header=f"Message-ID: <{number}@a>\n"))
        os.utime(file, (LONG_AGO.timestamp(),) * 2)
    site.configure(account_table(site, ANN, dovecot.port))
    with Daemon(site) as daemon:
        await_watching(daemon)
        dovecot.restart()
        with User(site, dovecot, ANN) as ann:
            ann.client.move(ann.uids("INBOX")[1:16], "Junk")
            ann.settle()
            ann.expect(*["move spam"] * 15)


def test_500_moves_count_once_and_change_nothing(site, dovecot):
    site.configure(account_table(site, ANN, dovecot.port))
    with Daemon(site) as daemon, User(site, dovecot, ANN) as ann:
        await_watching(daemon)
        ann.append("INBOX", *samples("spam", range(500)))
        ann.client.move(ann.uids("INBOX"), "Junk")
        before = ann.client.folder_status("Junk", ["RECENT", "UNSEEN", "HIGHESTMODSEQ"])
        wait_for(ann.evidence, PATIENCE)
        daemon.kill("gatherer")
        ann.settle()
        ann.expect(*["move spam"] * 500)
        assert daemon.metric("feedback_total", source="imap") == 500
        assert ann.client.folder_status("Junk", ["RECENT", "UNSEEN", "HIGHESTMODSEQ"]) == before
        assert before[b"UNSEEN"] == 500


def test_a_move_that_the_plugin_sees_too_counts_once(site):
    with Dovecot() as dovecot:
        spool = dovecot.home / "spool"
        SpoolFolder(spool).set_up()
        start_with_plugin(dovecot, spool)
        site.configure(f'spool = "{spool}"\n{account_table(site, ANN, dovecot.port)}')
        with Daemon(site) as daemon, User(site, dovecot, ANN) as ann:
            await_watching(daemon)
            ann.deliver(mail.message())
            ann.move("INBOX", "Junk")
            wait_for(lambda: query(site, "SELECT 1 FROM mail_users WHERE plugin_since NOT NULL"))
            ann.move("Junk", "INBOX")
            ann.expect("move spam", "move ham")


def test_each_fault_gets_one_line_and_other_accounts_go_on(site):
    with Dovecot(tls=True, special_use=["Sent"]) as tls, Dovecot() as clear:
        tls.start()
        clear.start()
        trust = f'ca_file = "{tls.certificate}"'
        with tls.login("tls") as client, tls.login("starttls") as other:
            client.create_folder("Spam")
            other.create_folder("Unwanted")
        site.configure(
            'junk_folders = ["Unwanted"]\n'
            + account_table(site, "tls", tls.tls_port, "imaps", extra=trust)
            + account_table(site, "starttls", tls.port, extra=trust)
            + account_table(site, "junkless", tls.port, extra=trust)
            + account_table(site, "untrusted", tls.tls_port, "imaps")
            + account_table(site, "stripped", clear.port, extra=trust)
            + account_table(site, "mistaken", clear.port, password="wröng-password")
        )
        with Daemon(site) as daemon, User(site, tls, "starttls") as user:
            await_watching(daemon, 3)
            user.append("INBOX", mail.message())
            user.move("INBOX", "Unwanted")
            user.expect("move spam")
            wait_for(lambda: clear.log().count("user=<mistaken>") >= 2)
            assert daemon.metric("imap_errors_total") >= 5
            log = daemon.log()
    said = sorted(re.findall(r"imap (\w+) at \S+ ([^:;,\n]+)", log))
    assert said == [
        ("junkless", "found no Junk folder"),
        ("junkless", "watching"),
        ("mistaken", "login refused"),
        ("starttls", "watching"),
        ("stripped", "the server offers no STARTTLS"),
        ("tls", "watching"),
        ("untrusted", "the server's certificate is not trusted"),
    ]
    assert PASSWORD not in log
    assert "wröng" not in log


def test_train_learns_existing_folders_as_the_users_word(site, dovecot):
    def ours(flag, number):
        return f"X-Genremilter-Id: abc{number}\nX-Spam-Flag: {flag}\n".encode() + mail.message(
            f"Number {number}."
        )

    site.configure(
        account_table(site, BOB, dovecot.port, password="mistaken")
        + account_table(site, ANN, dovecot.port)
    )
    with User(site, dovecot, ANN) as ann:
        ann.watched = False
        ann.append("INBOX", *samples("ham", range(200)), ours("NO", 1), ours("YES", 2))
        ann.append("Junk", *samples("spam", range(150)), ours("NO", 3), ours("YES", 4))
        ann.append("Junk", mail.message(), flags=["\\Deleted"])
        status, output, errors = site.attempt("train", "--imap")
        assert status == 1
        assert re.fullmatch(rf"genremilter: {BOB} at \S+ login refused: .*\n", errors)
        assert output.startswith("ham: 201 new\nspam: 151 new\n")
        assert query(site, "SELECT DISTINCT user, source FROM evidence") == [(ANN, "imap")]
        assert "ham: 201 already known" in site.run("train", "--imap", "Ann@example.org")
        assert ann.client.folder_status("INBOX")[b"UNSEEN"] == 202
    assert site.attempt("train", "--imap", "cat")[2] == "genremilter: no [[imap]] account for cat\n"
