"""Stores the workers' scans and notes, by way of the outbox while a shared store is away."""

import logging
from collections.abc import Callable

from genremilter.feedback.outbox import Outbox
from genremilter.server.counters import Row
from genremilter.store.backend import StoreAway
from genremilter.store.database import Database
from genremilter.store.notes import add_notes
from genremilter.store.records import Note, Scan
from genremilter.store.scans import add_scans

logger = logging.getLogger(__name__)


class Scribe:
    def __init__(self, database: Callable[[], Database], outbox: Outbox, counters: Row) -> None:
        self._database = database
        self._outbox = outbox
        self._counters = counters
        self._is_away = False

    def store(self, scans: list[Scan], notes: list[Note]) -> None:
        if not self._is_away:
            try:
                add_scans(self._database(), scans)
                if notes:
                    with self._database().writing() as connection:
                        add_notes(connection, notes)
                return
            except StoreAway as problem:
                logger.error("keeping scans on this host: %s", problem)
                self._is_away = True
        self._counters.add("scans_dropped", self._outbox.keep_scans(scans, notes))

    def hand_over(self) -> None:
        """Call it regularly from another thread, once the store has answered."""
        if self._is_away:
            logger.info("the store is back")
        self._is_away = False
        self._outbox.hand_over(self._database())
