"""Wait cheaply for a sign that something changed in an account.

IDLE covers one folder, and fails silently when a server runs out of inotify instances. So it only
cuts the wait short for the Inbox, and the status of the folders is polled as well.
"""

import select
import time
from collections.abc import Mapping

from genremilter.errors import Problem
from genremilter.feedback.events import Folder
from genremilter.feedback.imap.connection import protocol_of
from genremilter.feedback.imap.mailbox import Mailbox

_POLL_SECONDS = 1.2
_MOST_FOLDERS_POLLED = 50
_ALWAYS_POLLED = (Folder.INBOX, Folder.JUNK)


def polls_everything(mailbox: Mailbox, folders: Mapping[str, Folder]) -> bool:
    return mailbox.client.has_capability("LIST-STATUS") and len(folders) <= _MOST_FOLDERS_POLLED


def pulse(mailbox: Mailbox, folders: Mapping[str, Folder]) -> object:
    """A value that differs after a change. It is only compared, so it need not be parsed."""
    if polls_everything(mailbox, folders):
        protocol = protocol_of(mailbox.client)
        protocol.list('""', f'"*" RETURN (STATUS ({" ".join(mailbox.status_items)}))')  # RFC 5819
        return protocol.response("STATUS")
    return [mailbox.status(name) for name in folders if folders[name] in _ALWAYS_POLLED]


def pause(mailbox: Mailbox) -> bool:
    """Wait until the next poll is due. Returns whether the server had news of the Inbox."""
    if not mailbox.client.has_capability("IDLE"):
        mailbox.close()
        time.sleep(_POLL_SECONDS)
        return False
    if mailbox.opened != "INBOX":
        mailbox.open("INBOX")
    # IMAPClient's own IDLE fails on news that comes before the go-ahead, which RFC 2177 allows.
    protocol = protocol_of(mailbox.client)
    protocol.send(b"idle IDLE\r\n")
    news = _read_until(mailbox, b"+")
    if not news:
        socket = select.poll()
        socket.register(protocol.socket(), select.POLLIN)
        socket.poll(_POLL_SECONDS * 1000)
    protocol.send(b"DONE\r\n")
    return _read_until(mailbox, b"idle OK") or news


def _read_until(mailbox: Mailbox, start: bytes) -> bool:
    news = False
    while not (line := protocol_of(mailbox.client).readline()).startswith(start):
        if not line or line.startswith(b"* BYE"):
            raise Problem("the server closed the connection")
        if line.startswith(b"idle "):
            raise Problem("the server refused IDLE")
        news |= not line.startswith(b"* OK")
    return news
