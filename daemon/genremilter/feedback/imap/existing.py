"""The mail that already lies in an account's Inbox and Junk, labelled by where it lies."""

from collections.abc import Callable, Iterator

from genremilter.accounts import Account
from genremilter.feedback.events import Folder
from genremilter.feedback.imap.connection import connect, disconnect
from genremilter.feedback.imap.mailbox import NO_JUNK, Mailbox, Summary
from genremilter.message.mailboxes import Stored
from genremilter.settings import Settings

_NEWEST_MESSAGES = 3000  # Of each class.


def existing_mail(
    account: Account, settings: Settings, complain: Callable[[str], None]
) -> Iterator[tuple[bool, Stored]]:
    """Whether each message is spam, and the message. Raises the connection's FAILURES."""
    client = connect(account)
    try:
        mailbox = Mailbox(client, settings)
        folders = mailbox.folders()
        if Folder.JUNK not in folders.values():
            complain(NO_JUNK)
        for wanted, spam in ((Folder.INBOX, False), (Folder.JUNK, True)):
            room = _NEWEST_MESSAGES
            for name in sorted(name for name, kind in folders.items() if kind is wanted):
                uids = mailbox.newest(room, mailbox.open(name).messages) if room > 0 else []
                room -= len(uids)
                summaries = mailbox.summaries(uids)
                labelled = [uid for uid in summaries if _is_users_word(summaries[uid], spam)]
                for uid, raw in mailbox.bodies(labelled):
                    yield spam, Stored(f"{account.user}/{name}/{uid}", raw)
    finally:
        disconnect(client)


def _is_users_word(message: Summary, spam: bool) -> bool:
    filed_by_us = bool(message.scan_id) and message.tagged == spam
    contradicted = ("$notjunk" if spam else "$junk") in message.flags
    return not (filed_by_us or contradicted or message.deleted)
