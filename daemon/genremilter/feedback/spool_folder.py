"""The spool's files. Any mail user can write to some, so nothing in them is taken on trust.

    events/    a drop box: anyone adds files, and only the daemon lists, reads or deletes others'
    held       16 bytes for each event, so that the plugin's script can tell a full spool
    overflow   a byte for each event that the script dropped
    rejected/  what was in events/ and was no event

Trouble with the spool itself raises OSError.
"""

import os
import re
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from genremilter.feedback.events import Cause, FolderEvent, folder_of
from genremilter.feedback.intake import PLUGIN
from genremilter.settings import Settings
from genremilter.store.records import KEPT_MESSAGE_BYTES

# Setgid gives each event the daemon's group; sticky keeps users from deleting others'.
FOLDER_MODES = {".": 0o755, "rejected": 0o700, "events": 0o3733}
TALLY_MODES = {"overflow": 0o622, "held": 0o622}
MOST_EVENTS = 100_000  # The plugin's script holds the spool to this.

_HELD_BYTES = 16
_FORMAT = b"genremilter-1"
_FIELDS = 9
_FIELD_BYTES = 1024  # Sieve passes no longer argument.
_CAUSES = {"COPY": Cause.MOVED, "APPEND": Cause.APPENDED, "FLAG": Cause.FLAGGED}
_WRITER = re.compile(r"[0-9]{1,10}(?=-)")
_ABANDONED_SECONDS = 60 * 60
_KEPT_REJECTS = 100


class Entry(NamedTuple):
    """They sort in the order in which they were written."""

    written: float
    writer: int
    name: str


class SpoolFolder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._events = path / "events"
        self._rejected = path / "rejected"
        self._held = path / "held"
        self._overflow = path / "overflow"

    def set_up(self) -> None:
        for name, mode in FOLDER_MODES.items():
            folder = self._path / name
            folder.mkdir(0o700, exist_ok=True)
            if stat.S_IMODE(folder.stat().st_mode) != mode:
                folder.chmod(mode)
        for name, mode in TALLY_MODES.items():
            (self._path / name).touch()
            (self._path / name).chmod(mode)

    def survey(self) -> list[Entry]:
        """The finished files, oldest first. It also corrects `held` and clears abandoned files."""
        entries, now = [], time.time()
        with os.scandir(self._events) as listing:
            for file in listing:
                with suppress(FileNotFoundError):
                    written = file.stat(follow_symlinks=False).st_mtime
                    if not (file.name.endswith(".tmp") and file.is_file(follow_symlinks=False)):
                        writer = _WRITER.match(file.name)
                        entries.append(Entry(written, int(writer[0]) if writer else 0, file.name))
                    elif abs(now - written) > _ABANDONED_SECONDS:
                        os.unlink(file)
        self._set_held(len(entries))
        return sorted(entries)

    def has_events_before(self, moment: float) -> bool:
        with suppress(OSError), os.scandir(self._events) as listing:
            finished = (file for file in listing if not file.name.endswith(".tmp"))
            return any(
                file.is_file(follow_symlinks=False) and file.stat().st_mtime < moment
                for file in finished
            )
        return False

    def backlog(self) -> int:
        """How many events wait, by the script's own count, which needs no listing."""
        return self._held.stat().st_size // _HELD_BYTES

    def overflow(self) -> int:
        """How many events the script has ever dropped."""
        return self._overflow.stat().st_size

    def read(self, name: str, when: float, settings: Settings) -> FolderEvent | None:
        """None if it is not an event."""
        data = self._contents(self._events / name)
        *fields, raw = data.split(b"\0", _FIELDS)
        if len(fields) != _FIELDS or fields[0] != _FORMAT or max(map(len, fields)) > _FIELD_BYTES:
            return None
        login, cause, folder, use, origin, origin_use, flags, scan_id = (
            field.decode(errors="replace") for field in fields[1:]
        )
        if not login or cause not in _CAUSES:
            return None
        return FolderEvent(
            PLUGIN,
            login,
            when,
            _CAUSES[cause],
            folder_of(folder, settings, [use]),
            raw[:KEPT_MESSAGE_BYTES],
            folder_of(origin, settings, [origin_use]) if origin else None,
            frozenset(flags.lower().split()),
            scan_id,
        )

    def remove(self, names: list[str]) -> None:
        for name in names:
            (self._events / name).unlink(missing_ok=True)
        self._set_held(self.backlog() - len(names))

    def set_aside(self, name: str) -> bool:
        """Keep the first few for the administrator. False if it can be neither moved nor deleted.

        That is another user's folder with something in it.
        """
        path = self._events / name
        if len(os.listdir(self._rejected)) < _KEPT_REJECTS:
            with suppress(OSError):
                path.rename(self._rejected / name)
        for delete in (path.unlink, path.rmdir):
            with suppress(OSError):
                delete()
        return not os.path.lexists(path)

    def _set_held(self, events: int) -> None:
        size = max(events, 0) * _HELD_BYTES
        if self._held.stat().st_size != size:
            os.truncate(self._held, size)

    @staticmethod
    def _contents(path: Path) -> bytes:
        """Nothing, unless it is a plain file with one name: a link may lead to our own files."""
        try:
            if not _is_plain(path.lstat()):
                return b""
            # Its owner can swap it at any moment, so what counts is the file that was opened.
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except (FileNotFoundError, PermissionError):
            return b""
        try:
            most = _FIELDS * (_FIELD_BYTES + 1) + KEPT_MESSAGE_BYTES
            return os.read(descriptor, most) if _is_plain(os.fstat(descriptor)) else b""
        finally:
            os.close(descriptor)


def _is_plain(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) and status.st_nlink == 1
