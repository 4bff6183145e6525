"""What users do in their folders, and the evidence that the watcher must take from it.

Each story gets a user with empty folders, and a ham and a spam that the filter has scanned.
"""

from datetime import datetime

from rig import mail
from rig.watched import query

LONG_AGO = datetime(2020, 3, 4, 5, 6)
STORIES = {}


def story(function):
    STORIES[function.__name__] = function


@story
def moved_to_junk_and_back(user, ham, spam):
    user.deliver(ham)
    user.move("INBOX", "Junk")
    user.expect("move spam")
    user.move("Junk", "INBOX")
    user.expect("move spam", "move ham")
    sql = "SELECT source, scan_id NOT NULL, replaces NOT NULL FROM evidence WHERE user = ?"
    assert query(user.site, sql, user.name) == [("imap", 1, 0), ("imap", 1, 1)]


@story
def never_filtered_mail_moved_from_an_own_folder(user, ham, spam):
    user.client.create_folder("Büro")
    user.append("Büro", mail.message(), date=LONG_AGO)
    user.move("Büro", "Junk")
    user.expect("move spam")


@story
def appended_to_junk(user, ham, spam):
    user.append("Junk", mail.message(), date=LONG_AGO)
    user.expect("move spam")


@story
def moved_by_append_and_delete(user, ham, spam):
    user.deliver(ham)
    user.append("Junk", ham)
    user.expunge("INBOX")
    user.expect("move spam")


@story
def moved_by_delete_and_append(user, ham, spam):
    user.append("Junk", spam)
    user.expunge("Junk")
    user.append("INBOX", spam)
    user.expect("move ham")


@story
def moved_by_copy_and_a_deleted_flag(user, ham, spam):
    user.deliver(ham)
    user.copy("INBOX", "Junk")
    user.flag("INBOX", "\\Deleted")
    user.expect("move spam")


@story
def rescued_to_a_new_folder(user, ham, spam):
    user.append("Junk", spam)
    user.client.create_folder("Offers")
    user.move("Junk", "Offers")
    user.expect("move ham")


@story
def junk_flag_and_move_count_once(user, ham, spam):
    user.deliver(ham)
    user.flag("INBOX", "$Junk")
    user.expect("flag spam")
    user.move("INBOX", "Junk")
    user.expect("flag spam")


@story
def not_junk_flag(user, ham, spam):
    user.append("Junk", spam)
    user.flag("Junk", "$NotJunk")
    user.expect("flag ham")


@story
def junk_to_trash_archive_or_nowhere(user, ham, spam):
    user.append("Junk", spam)
    user.move("Junk", "Trash")
    user.append("Junk", ham)
    user.move("Junk", "Archive")
    user.append("Junk", mail.message())
    user.expunge("Junk")
    user.expect()


@story
def filed_on_our_verdict_with_or_without_its_scan(user, ham, spam):
    unscanned = b"X-Genremilter-Id: 0123abc\nX-Spam-Flag: YES\n" + mail.message()
    user.append("Junk", spam, unscanned)
    user.expect()


@story
def filed_or_flagged_on_arrival(user, ham, spam):
    user.append("Junk", ham, mail.message(), flags=["$Junk"])
    user.append("INBOX", mail.message("Other."), flags=["\\Flagged", "$NotJunk"])
    user.expect()


@story
def answered_or_flagged(user, ham, spam):
    user.deliver(ham)
    user.flag("INBOX", "\\Answered")
    user.expect("reply ham")
    user.move("INBOX", "Archive")
    user.deliver(mail.message())
    user.flag("INBOX", "\\Flagged")
    user.expect("reply ham", "flag ham")


@story
def answered_in_junk(user, ham, spam):
    user.append("Junk", spam)
    user.deliver(ham)
    user.flag("Junk", "\\Answered")
    user.flag("INBOX", "\\Flagged")
    user.expect("flag ham")


@story
def imported_mailbox(user, ham, spam):
    user.append("INBOX", *(mail.sample("ham", number) for number in range(20)), date=LONG_AGO)
    user.expect()
    user.append("Junk", *(mail.sample("spam", number) for number in range(30)), date=LONG_AGO)
    assert len(user.evidence()) <= 10


@story
def renamed_junk_folder(user, ham, spam):
    user.client.create_folder("Spam")
    user.append("Spam", spam)
    user.client.rename_folder("Spam", "Kept")
    user.settle()
    user.expect()
