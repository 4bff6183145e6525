"""What an account looked like at the last look, kept in the store with the events that it gave.

Each folder's contents are a cursor of their own, read only when needed. So a quiet account holds
almost no memory, and a change rewrites one folder.
"""

import threading
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgpack

from genremilter.accounts import Account
from genremilter.feedback.events import Folder, FolderEvent
from genremilter.feedback.imap.mailbox import SEARCH_KEYS, Status, Summary
from genremilter.feedback.intake import Intake
from genremilter.store.records import pack

Contents = dict[int, Summary]
"""A folder's newest messages, by UID."""

_FLAG_SETS = [
    frozenset(flag for bit, flag in enumerate(SEARCH_KEYS) if bits >> bit & 1)
    for bits in range(2 ** len(SEARCH_KEYS))
]
_FLAG_BITS = {flags: bits for bits, flags in enumerate(_FLAG_SETS)}
# Accounts outnumber the store's connections, and its writers must take turns anyway.
_STORE_TURN = threading.Lock()


class Departure(NamedTuple):
    folder: Folder
    message: Summary
    time: float


class LooseEnds(NamedTuple):
    """Mail that left a folder and has not turned up: a look can fall in the middle of a move."""

    departures: list[Departure]
    unseen: dict[Folder, int]
    """How many messages that we never saw have left each kind of folder."""


class Ledger:
    def __init__(self, account: Account, intake: Intake) -> None:
        self._intake = intake
        self._name = f"imap {account}"
        self._cursor = self._read(self._name)
        stored: Any = _unsqueeze(self._cursor) or (0.0, {}, [], {})
        looked_at, statuses, departures, unseen = stored
        self.looked_at: float = looked_at
        self.statuses = {name: Status(*status) for name, status in statuses.items()}
        self.loose_ends = LooseEnds(
            [Departure(Folder(kind), _summary(*row), time) for kind, row, time in departures],
            {Folder(kind): count for kind, count in unseen.items()},
        )

    def contents(self, folder: str) -> Contents:
        rows = _unsqueeze(self._read(f"{self._name} {folder}")) or ()
        return {uid: _summary(*row) for uid, *row in rows}

    def record(self, events: Sequence[FolderEvent]) -> None:
        """Until `advance`, a restart finds the same events again, and they count once."""
        with _STORE_TURN:
            self._intake.take(events, expected={self._name: self._cursor})

    def advance(
        self,
        looked_at: float,
        statuses: dict[str, Status],
        changed: Mapping[str, Contents],
        loose_ends: LooseEnds,
        events: Sequence[FolderEvent],
    ) -> None:
        if changed or events or (statuses, loose_ends) != (self.statuses, self.loose_ends):
            cursors = {f"{self._name} {name}": b"" for name in self.statuses.keys() - statuses}
            for name, contents in changed.items():
                rows = [(uid, *_row(message)) for uid, message in contents.items()]
                cursors[f"{self._name} {name}"] = _squeeze(rows)
            left = [(kind, _row(message), time) for kind, message, time in loose_ends.departures]
            cursors[self._name] = _squeeze((looked_at, statuses, left, loose_ends.unseen))
            with _STORE_TURN:
                self._intake.take(events, cursors, expected={self._name: self._cursor})
            self._cursor = cursors[self._name]
        self.looked_at, self.statuses, self.loose_ends = looked_at, statuses, loose_ends

    def _read(self, name: str) -> bytes | None:
        with _STORE_TURN:
            return self._intake.cursor(name)


def _unsqueeze(data: bytes | None) -> Any:
    return msgpack.unpackb(zlib.decompress(data)) if data else None


def _squeeze(value: object) -> bytes:
    return zlib.compress(pack(value), 1)


def _row(message: Summary) -> tuple[str, int, int, bool]:
    return message.identity, message.date, _FLAG_BITS[message.flags], message.tagged


def _summary(identity: str, date: int, flag_bits: int, tagged: bool) -> Summary:
    return Summary(identity, date, _FLAG_SETS[flag_bits], tagged)
