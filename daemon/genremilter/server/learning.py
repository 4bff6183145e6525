"""The daemon's learner: it follows the evidence log, stores scans and keeps the store small."""

import logging
import signal
import socket
import threading
import time
from functools import cached_property

from genremilter.errors import Problem
from genremilter.feedback.learner import Learner, learner_if_free
from genremilter.feedback.upkeep import keep_store_small
from genremilter.personal.card_writer import CardWriter
from genremilter.scoring import CurrentModel
from genremilter.server.counters import Row
from genremilter.server.scan_queue import receive_scans
from genremilter.settings import Settings
from genremilter.store.database import Database
from genremilter.store.notes import add_notes
from genremilter.store.records import Note, Scan
from genremilter.store.scans import add_scans

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_RETRY_SECONDS = 5
_UPKEEP_SECONDS = 60


class Learning:
    def __init__(self, settings: Settings, counters: Row) -> None:
        self._settings = settings
        self._counters = counters
        self._readiness: str | None = None

    @cached_property
    def _database(self) -> Database:
        return Database(self._settings.store_url)

    def run(self, scans: socket.socket) -> None:
        """Learn until TERM, and store scans until the last worker has gone."""
        scribe = threading.Thread(target=receive_scans, args=(scans, self._store, self._counters))
        scribe.start()
        threading.Thread(target=self._follow_notes, daemon=True).start()
        while True:
            try:
                with learner_if_free(self._settings, self._database) as learner:
                    if learner:
                        self._follow_log(learner)
                        break
                pause = _POLL_SECONDS
            except (Problem, OSError) as error:
                self._counters.add("learner_errors")
                logger.error("the learner will try again; scoring goes on: %s", error)
                pause = _RETRY_SECONDS
            if _stopped_within(pause):
                break
        scribe.join()

    def _store(self, scans: list[Scan], notes: list[Note]) -> None:
        with self._database.writing() as connection:
            add_scans(connection, scans)
            add_notes(connection, notes)

    def _follow_notes(self) -> None:
        """In a thread of its own, so that users are obeyed while the shared model is rebuilt."""
        cards = None
        while True:
            try:
                cards = cards or CardWriter(self._settings.state_dir, self._database)
                cards.catch_up()
                time.sleep(_POLL_SECONDS)
            except Exception as error:
                self._counters.add("learner_errors")
                logger.error("the personal layers stay as they are for now: %s", error)
                time.sleep(_RETRY_SECONDS)

    def _follow_log(self, learner: Learner) -> None:
        model = CurrentModel(self._settings.state_dir)
        upkeep_due = 0.0
        while True:
            learner.catch_up()
            self._report_readiness(model.get().ensemble.unready())
            if time.monotonic() > upkeep_due:
                learner.seal()
                keep_store_small(self._settings, self._database)
                upkeep_due = time.monotonic() + _UPKEEP_SECONDS
            self._counters.beat()
            if _stopped_within(_POLL_SECONDS):
                return

    def _report_readiness(self, unready: str) -> None:
        if self._readiness is None or bool(unready) != bool(self._readiness):
            logger.info(f"flagging nothing yet: {unready}" if unready else "ready to flag spam")
        self._readiness = unready


def _stopped_within(seconds: float) -> bool:
    return signal.sigtimedwait({signal.SIGTERM}, seconds) is not None
