"""Read one account's folders. No command here changes anything, \\Seen and \\Recent included."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from genremilter.feedback.events import Folder, folder_of
from genremilter.settings import Settings
from genremilter.store.records import KEPT_MESSAGE_BYTES

NO_JUNK = "found no Junk folder; if it has another name, add that to junk_folders"
SEARCH_KEYS = {
    "$junk": ("KEYWORD", "$Junk"),
    "$notjunk": ("KEYWORD", "$NotJunk"),
    "\\answered": ("ANSWERED",),
    "\\flagged": ("FLAGGED",),
    "\\seen": ("SEEN",),
    "\\deleted": ("DELETED",),
}
"""The flags that matter, and how to search for each."""

# These cannot be opened, or show mail that lies in other folders.
_PASSED_OVER = {"\\noselect", "\\nonexistent", "\\all", "\\flagged", "\\important"}
_HEADER = "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID X-GENREMILTER-ID X-SPAM-FLAG)]<0.4096>"
_FIELD = re.compile(rb"^([\w-]+):\s*(\S+)", re.MULTILINE)
_SCAN_ID = re.compile(rb"[0-9a-f]{1,64}")
_UIDS_A_COMMAND = 500  # RFC 7162 4: a command line should stay under 8,192 bytes.
_BODIES_A_COMMAND = 50


class Status(NamedTuple):
    validity: int
    next_uid: int
    messages: int
    modseq: int
    """0 without CONDSTORE."""


class Summary(NamedTuple):
    identity: str
    """The same for every copy of a message: its scan's id, or else `#` and a hash."""
    date: int
    """INTERNALDATE, which a move or a copy keeps."""
    flags: frozenset[str]
    tagged: bool
    """Whether this filter's header calls it spam."""

    @property
    def scan_id(self) -> str:
        return "" if self.identity.startswith("#") else self.identity

    @property
    def deleted(self) -> bool:
        return "\\deleted" in self.flags


class Mailbox:
    def __init__(self, client: IMAPClient, settings: Settings) -> None:
        self.client = client
        self._settings = settings
        self.opened: str | None = None
        self.has_modseq = client.has_capability("CONDSTORE") or client.has_capability("QRESYNC")
        self.status_items = ["UIDVALIDITY", "UIDNEXT", "MESSAGES"]
        self.status_items += ["HIGHESTMODSEQ"] * self.has_modseq
        spaces = client.namespace()[1:] if client.has_capability("NAMESPACE") else ()
        # Other people move mail in shared folders (RFC 2342).
        self._shared = tuple(prefix for space in spaces for prefix, _ in space or () if prefix)

    def folders(self) -> dict[str, Folder]:
        """The user's folders of incoming mail."""
        found: dict[str, Folder] = {}
        for flags, _, name in self.client.list_folders():
            attributes = [flag.decode("latin-1").lower() for flag in flags]
            kind = folder_of(name, self._settings, attributes)
            passed_over = _PASSED_OVER.intersection(attributes) or name.startswith(self._shared)
            if kind is not Folder.OUTGOING and not passed_over:
                found[name] = kind
        return found

    def status(self, name: str) -> Status | None:
        """None if the folder has gone or may not be read."""
        try:
            return _status(self.client.folder_status(name, self.status_items), b"MESSAGES")
        except IMAPClientAbortError:
            raise
        except IMAPClientError:
            return None

    def open(self, name: str) -> Status:
        self.opened = None
        answer = self.client.select_folder(name, readonly=True)
        self.opened = name
        return _status(answer, b"EXISTS")

    def close(self) -> None:
        if self.opened is None:
            return
        self.opened = None
        if self.client.has_capability("UNSELECT"):
            self.client.unselect_folder()
        else:
            self.client.close_folder()  # RFC 3501 6.4.2: after EXAMINE it expunges nothing.

    def newest(self, count: int, total: int) -> list[int]:
        """The UIDs of the open folder's last messages."""
        return self.search(f"{max(1, total - count + 1)}:*") if total else []

    def search(self, *criteria: object) -> list[int]:
        return sorted(self.client.search(list(criteria)))

    def flags(self, uids: Sequence[int], changed_since: int = 0) -> dict[int, frozenset[str]]:
        modifiers = [f"CHANGEDSINCE {changed_since}"] if changed_since else []  # RFC 7162 3.1.4.1
        fetched = self._fetch(uids, ["FLAGS"], _UIDS_A_COMMAND, modifiers)
        return {uid: _flags(data) for uid, data in fetched}

    def summaries(self, uids: Sequence[int]) -> dict[int, Summary]:
        items = ["FLAGS", "INTERNALDATE", "RFC822.SIZE", _HEADER]
        return {
            uid: _summary(data)
            for uid, data in self._fetch(uids, items, _UIDS_A_COMMAND)
            if data.get(b"INTERNALDATE") and data.get(b"RFC822.SIZE")
        }

    def bodies(self, uids: Sequence[int]) -> Iterator[tuple[int, bytes]]:
        items = [f"BODY.PEEK[]<0.{KEPT_MESSAGE_BYTES}>"]
        for uid, data in self._fetch(uids, items, _BODIES_A_COMMAND):
            if body := _section(data):
                yield uid, body

    def _fetch(
        self, uids: Sequence[int], items: list[str], at_once: int, modifiers: Sequence[str] = ()
    ) -> Iterator[tuple[int, dict[bytes, Any]]]:
        """Messages that have gone meanwhile are left out."""
        for start in range(0, len(uids), at_once):
            yield from self.client.fetch(uids[start : start + at_once], items, modifiers).items()


def _status(answer: dict[bytes, Any], count: bytes) -> Status:
    keys = (b"UIDVALIDITY", b"UIDNEXT", count, b"HIGHESTMODSEQ")
    return Status._make(int(answer.get(key, 0)) for key in keys)


def _flags(data: dict[bytes, Any]) -> frozenset[str]:
    # IMAPClient gives a keyword of digits as a number.
    names = (flag for flag in data.get(b"FLAGS", ()) if isinstance(flag, bytes))
    return frozenset(SEARCH_KEYS.keys() & (name.decode("latin-1").lower() for name in names))


def _section(data: dict[bytes, Any]) -> bytes:
    """Servers respell the section's name."""
    return next((value or b"" for key, value in data.items() if key.startswith(b"BODY[")), b"")


def _summary(data: dict[bytes, Any]) -> Summary:
    fields = {name.lower(): value for name, value in reversed(_FIELD.findall(_section(data)))}
    date = int(data[b"INTERNALDATE"].timestamp())
    if _SCAN_ID.fullmatch(scan_id := fields.get(b"x-genremilter-id", b"")):
        tagged = fields.get(b"x-spam-flag", b"").upper() == b"YES"
        return Summary(scan_id.decode(), date, _flags(data), tagged)
    # A client that moves by APPEND may change the date and the size, but keeps the Message-ID.
    mark = fields.get(b"message-id") or b"%d %d" % (date, data[b"RFC822.SIZE"])
    return Summary(f"#{hashlib.sha256(mark).hexdigest()[:16]}", date, _flags(data), False)
