"""The daemon's learner: it follows the evidence log, stores scans and keeps the store small."""

import logging
import signal
import socket
import threading
import time
from contextlib import closing

from genremilter.errors import Problem
from genremilter.feedback.learner import UPKEEP, Learner, learner_if_free
from genremilter.feedback.outbox import Outbox
from genremilter.personal.card_writer import CardWriter
from genremilter.scoring import CurrentModel, readiness
from genremilter.server.counters import Row
from genremilter.server.scan_queue import receive_scans
from genremilter.server.scribe import Scribe
from genremilter.settings import Settings
from genremilter.store.backend import Leases, StoreAway
from genremilter.store.database import Database

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_AWAY_SECONDS = 1
_RETRY_SECONDS = 5
_UPKEEP_SECONDS = 60


class Learning:
    def __init__(self, settings: Settings, counters: Row) -> None:
        self._settings = settings
        self._counters = counters
        self._opened: Database | None = None
        self._scribe = Scribe(self._database, Outbox(settings.state_dir), counters)
        self._readiness: str | None = None
        self._holds_upkeep = False
        self._upkeep_due = 0.0
        self._complaints: dict[str, str] = {}

    def _database(self) -> Database:
        self._opened = self._opened or Database(self._settings.store_url)
        return self._opened

    def run(self, scans: socket.socket) -> None:
        """Learn until TERM, and store scans until the last worker has gone."""
        receiving = (scans, self._scribe.store, self._counters)
        scribe = threading.Thread(target=receive_scans, args=receiving)
        scribe.start()
        threading.Thread(target=self._follow_notes, daemon=True).start()
        while True:
            try:
                with learner_if_free(self._settings, self._database()) as learner:
                    if learner:
                        self._follow_log(learner)
                        break
                pause: float = _POLL_SECONDS
            except (Problem, OSError) as error:
                pause = self._complain("the learner will try again; scoring goes on", error)
            if _stopped_within(pause):
                break
        scribe.join()

    def _follow_notes(self) -> None:
        """In a thread of its own, so that users are obeyed while the shared model is rebuilt."""
        cards, trouble = None, "the personal layers stay as they are for now"
        while True:
            try:
                cards = cards or CardWriter(self._settings.state_dir, self._database())
                cards.catch_up()
                self._scribe.hand_over()
                self._complaints.pop(trouble, None)
                time.sleep(_POLL_SECONDS)
            except Exception as error:
                time.sleep(self._complain(trouble, error))

    def _follow_log(self, learner: Learner) -> None:
        model, trouble = CurrentModel(self._settings.state_dir), "scoring goes on without the store"
        with closing(self._database().leases()) as leases:
            leases.want([UPKEEP])
            while True:
                pause: float = _POLL_SECONDS
                try:
                    learner.catch_up()
                    self._report_readiness(model.get().ensemble.unready())
                    self._keep_store(learner, leases)
                    self._complaints.pop(trouble, None)
                except StoreAway as error:
                    learner.seal()
                    pause = self._complain(trouble, error)
                self._counters.beat()
                if _stopped_within(pause):
                    return

    def _keep_store(self, learner: Learner, leases: Leases) -> None:
        if leases.holds(UPKEEP) != self._holds_upkeep and self._database().is_shared:
            self._holds_upkeep, self._upkeep_due = not self._holds_upkeep, 0
            logger.info(
                "this host %s the store's upkeep", "holds" if self._holds_upkeep else "has lost"
            )
        if time.monotonic() > self._upkeep_due:
            learner.check()
            learner.seal()
            if leases.holds(UPKEEP):
                learner.keep_store()
            self._upkeep_due = time.monotonic() + _UPKEEP_SECONDS

    def _complain(self, trouble: str, error: Exception) -> float:
        """One line for each cause, however long it lasts. Returns how long to wait."""
        self._counters.add("learner_errors")
        if self._complaints.get(trouble) != str(error):
            logger.error("%s: %s", trouble, error)
        self._complaints[trouble] = str(error)
        return _AWAY_SECONDS if isinstance(error, StoreAway) else _RETRY_SECONDS

    def _report_readiness(self, unready: str) -> None:
        if self._readiness is None or bool(unready) != bool(self._readiness):
            logger.info(readiness(unready))
        self._readiness = unready


def _stopped_within(seconds: float) -> bool:
    caught = signal.sigtimedwait({signal.SIGTERM}, seconds)
    return bool(caught and caught.si_signo == signal.SIGTERM)  # After STOP and CONT it can be junk.
