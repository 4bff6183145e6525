"""What happened to a message in a mailbox, and the one table that says what it means."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from genremilter.settings import Settings


class Folder(StrEnum):
    INBOX = "inbox"
    OWN = "own"
    """One that the user made."""
    JUNK = "junk"
    TRASH = "trash"
    ARCHIVE = "archive"
    OUTGOING = "outgoing"


class Cause(StrEnum):
    ARRIVED = "arrived"
    """It turned up in the folder, and may have been delivered there."""
    APPENDED = "appended"
    """A client put it there, from nobody knows where: a move by APPEND, or an import."""
    MOVED = "moved"
    """From `origin`. A copy counts too."""
    FLAGGED = "flagged"
    """`flags` were set on a message that was there already."""
    GONE = "gone"
    """It was expunged, or left for a folder that is not watched."""


class FolderEvent(NamedTuple):
    source: str
    login: str
    time: float
    """When it happened or was noticed. A source's events on one message must be ever later."""
    cause: Cause
    folder: Folder
    raw: bytes = b""
    """The message, or at least its first KEPT_MESSAGE_BYTES."""
    origin: Folder | None = None
    flags: frozenset[str] = frozenset()
    """In lower case."""
    scan_id: str = ""
    """From X-Genremilter-Id. It stands in for `raw` if the event only ends a silence."""


class Meaning(NamedTuple):
    kind: str
    spam: bool


# A move's meaning, by whether it came from Junk and where it went. Junk to Trash is no rescue,
# and nor is Junk to Archive, where some clients put mail on a swipe.
_MOVES = {
    (False, Folder.JUNK): Meaning("move", True),
    (True, Folder.INBOX): Meaning("move", False),
    (True, Folder.OWN): Meaning("move", False),
}
# A flag's meaning, and whether it holds in Junk too. The first that was set wins.
_FLAGS = {
    "$junk": (Meaning("flag", True), True),
    "$notjunk": (Meaning("flag", False), True),
    "\\answered": (Meaning("reply", False), False),
    "\\flagged": (Meaning("flag", False), False),
}
_FOLDER_FLAGS = {
    "\\junk": Folder.JUNK,
    "\\trash": Folder.TRASH,
    "\\archive": Folder.ARCHIVE,
    "\\all": Folder.ARCHIVE,
    "\\sent": Folder.OUTGOING,
    "\\drafts": Folder.OUTGOING,
}
_COMMON_NAMES = {
    name: folder
    for folder, names in {
        Folder.JUNK: (
            "junk,spam,junk e-mail,junk email,junk mail,junk-e-mail,bulk mail,courrier indésirable,"
            "correo no deseado,posta indesiderata,ongewenste e-mail,lixo eletrônico,спам"
        ),
        Folder.TRASH: (
            "trash,bin,deleted,deleted items,deleted messages,papierkorb,gelöschte elemente,"
            "corbeille,éléments supprimés,papelera,cestino,prullenbak,lixeira,корзина"
        ),
        Folder.ARCHIVE: "archive,archives,archiv,archivo,archivio,archief,all mail,архив",
        Folder.OUTGOING: "sent,sent items,sent messages,sent mail,drafts,outbox,gesendet,entwürfe",
    }.items()
    for name in names.split(",")
}


def meaning(event: FolderEvent, was_junk: bool) -> Meaning | None:
    """An arrival means nothing, flags and all: Sieve rules and other filters cause those too."""
    if event.cause in (Cause.MOVED, Cause.APPENDED):
        return _MOVES.get((was_junk, event.folder))
    if event.cause is Cause.FLAGGED and event.folder is not Folder.OUTGOING:
        discarded = event.folder in (Folder.JUNK, Folder.TRASH)
        for flag, (said, holds_in_junk) in _FLAGS.items():
            if flag in event.flags and (holds_in_junk or not discarded):
                return said
    return None


def folder_of(name: str, settings: Settings, attributes: Iterable[str] = ()) -> Folder:
    """By SPECIAL-USE attributes (RFC 6154), then by configured and common names.

    A folder inside Junk, Trash or Archive is of its parent's kind: "Archive/2026", "Trash.Old".
    """
    for attribute in attributes:
        if special := _FOLDER_FLAGS.get(attribute.lower()):
            return special
    name = name.lower()
    if name == "inbox":
        return Folder.INBOX
    levels = [level for level in name.replace(".", "/").split("/") if level != "inbox"]
    for candidate in (name, *levels[:1]):
        if candidate in settings.junk_folders:
            return Folder.JUNK
        if candidate in settings.trash_folders:
            return Folder.TRASH
        if common := _COMMON_NAMES.get(candidate):
            return common
    return Folder.OWN
