"""Read a folder again, fetching only what has changed in it."""

from typing import NamedTuple

from genremilter.feedback.events import Folder
from genremilter.feedback.imap.ledger import Contents
from genremilter.feedback.imap.mailbox import SEARCH_KEYS, Mailbox, Status

TRACKED_MESSAGES = 5000
"""In each folder. Of older ones only the number is known."""


class Reading(NamedTuple):
    kind: Folder
    status: Status
    before: Contents
    after: Contents
    unseen: int = 0
    """Messages that left without being in `before`: they came since, or are too old to track."""


def read_afresh(mailbox: Mailbox, name: str, kind: Folder) -> Reading:
    """Take the folder as it is, with nothing in it counting as new."""
    status, uids = _open(mailbox, name)
    contents = mailbox.summaries(uids)
    return Reading(kind, status, contents, contents)


def read_changes(
    mailbox: Mailbox, name: str, kind: Folder, old: Status, before: Contents
) -> Reading:
    status, uids = _open(mailbox, name)
    if status.validity != old.validity or status.next_uid < old.next_uid:
        return read_afresh(mailbox, name, kind)  # RFC 3501 2.3.1.1: the old UIDs mean nothing.
    # What new mail has pushed out of the newest is still there, and must not look like a departure.
    present = set(uids)
    if before and uids and len(uids) < status.messages and min(before) < uids[0]:
        present.update(mailbox.search("UID", f"{min(before)}:{uids[0]}"))
    after = {uid: message for uid, message in before.items() if uid in present}
    for uid, flags in _changed_flags(mailbox, after, old, status).items():
        after[uid] = after[uid]._replace(flags=flags)
    departed = len(before) - len(after)
    fresh = [uid for uid in uids if uid >= old.next_uid]
    arrived = mailbox.summaries(fresh)
    status = status._replace(messages=status.messages - len(fresh) + len(arrived))
    all_left = old.messages + status.next_uid - old.next_uid - status.messages
    return Reading(kind, status, before, after | arrived, max(0, all_left - departed))


def tracked(contents: Contents) -> Contents:
    return dict(sorted(contents.items())[-TRACKED_MESSAGES:])


def _open(mailbox: Mailbox, name: str) -> tuple[Status, list[int]]:
    """The folder's status and its newest UIDs, as of the same moment."""
    status = mailbox.open(name)
    uids = mailbox.newest(TRACKED_MESSAGES, status.messages)
    next_uid = status.next_uid or max(uids, default=0) + 1  # Old servers leave it out.
    uids = [uid for uid in uids if uid < next_uid]
    untracked = max(0, status.messages - TRACKED_MESSAGES)
    return status._replace(next_uid=next_uid, messages=untracked + len(uids)), uids


def _changed_flags(
    mailbox: Mailbox, known: Contents, old: Status, new: Status
) -> dict[int, frozenset[str]]:
    if not known or 0 < old.modseq <= new.modseq:
        return mailbox.flags(list(known), changed_since=old.modseq)
    changed: set[int] = set()
    for flag, key in SEARCH_KEYS.items():  # Much cheaper than fetching every message's flags.
        had = {uid for uid, message in known.items() if flag in message.flags}
        changed |= had.symmetric_difference(mailbox.search("UID", f"{min(known)}:*", *key))
    return mailbox.flags(sorted(changed & known.keys()))
