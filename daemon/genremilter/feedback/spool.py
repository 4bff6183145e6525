"""Take the Dovecot plugin's events from the spool: oldest first, and each exactly once.

The names of a batch are stored in the transaction that takes it. Files that outlive a crash are
therefore known, and are deleted unread.
"""

import json
import logging
import math
import time
from collections.abc import Callable
from socket import gethostname
from typing import NamedTuple

from genremilter.errors import Problem
from genremilter.feedback.intake import EVENTS_PER_TRANSACTION, Intake
from genremilter.feedback.spool_folder import Entry, SpoolFolder
from genremilter.settings import Settings

logger = logging.getLogger(__name__)

Count = Callable[[str, float], None]

_POLL_SECONDS = 0.1
_RETRY_SECONDS = 1
# A listing can show a fresh file and miss the one before it. And a client's rule moves mail the
# moment that it arrives, when its scan is still on the way to the store.
_SETTLING_SECONDS = 0.5


class _Progress(NamedTuple):
    time: float
    """Of the last event taken."""
    names: list[str]
    overflow: int


def follow_spool(settings: Settings, intake: Intake, count: Count) -> None:
    """Run for ever. Trouble with the spool or the store gets one line, however long it lasts."""
    reader, failing = None, False
    while True:
        try:
            reader = reader or SpoolReader(settings, intake, count)
            reader.take_waiting()
            failing = False
        except (Problem, OSError) as error:
            if not failing:
                logger.error("events wait in the spool: %s", error)
            reader, failing = None, True
        time.sleep(_RETRY_SECONDS if failing else _POLL_SECONDS)


class SpoolReader:
    """After an error, make a new one: it goes on from what the store has."""

    def __init__(self, settings: Settings, intake: Intake, count: Count) -> None:
        assert settings.spool
        self._settings = settings
        self._intake = intake
        self._count = count
        self._folder = SpoolFolder(settings.spool)
        self._immovable: set[str] = set()
        self._folder.set_up()
        self._cursor = (
            f"spool {gethostname()} {settings.spool}" if settings.shares_store else "spool"
        )
        stored = intake.cursor(self._cursor)
        self._progress = _Progress(*json.loads(stored)) if stored else _Progress(0, [], 0)
        self._folder.remove(self._progress.names)

    def take_waiting(self) -> None:
        settled = time.time() - _SETTLING_SECONDS
        entries = self._folder.survey()
        now = time.time()
        ready = [
            entry
            for entry in entries
            if not settled < entry.written <= now and entry.name not in self._immovable
        ]
        for start in range(0, len(ready), EVENTS_PER_TRANSACTION):
            self._take(ready[start : start + EVENTS_PER_TRANSACTION], settled)
        self._count_overflow()

    def _take(self, entries: list[Entry], latest: float) -> None:
        events, names, last = [], [], self._progress.time
        for entry in entries:
            # Files' times tie, and clocks are set back, but the intake needs each event later.
            last = max(min(entry.written, latest), math.nextafter(last, math.inf))
            if event := self._folder.read(entry.name, last, self._settings):
                events.append(event)
                names.append(entry.name)
                continue
            self._count("spool_rejected", 1)
            if not self._folder.set_aside(entry.name):
                self._immovable.add(entry.name)
        if events:
            self._progress = self._progress._replace(time=last, names=names)
            self._intake.take(events, self._cursors())
            self._folder.remove(names)

    def _count_overflow(self) -> None:
        total, counted = self._folder.overflow(), self._progress.overflow
        if total != counted:
            self._progress = self._progress._replace(overflow=total)
            self._intake.take([], self._cursors())
            dropped = total - counted if total > counted else total  # Or the spool is a new one.
            self._count("spool_overflow", dropped)

    def _cursors(self) -> dict[str, bytes]:
        return {self._cursor: json.dumps(self._progress).encode()}
