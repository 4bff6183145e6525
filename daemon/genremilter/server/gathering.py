"""The daemon's gatherer: it takes what users do in their folders into the evidence log."""

import logging
import signal
import threading
from collections.abc import Callable

from genremilter.errors import Problem
from genremilter.feedback.imap.watcher import watch_accounts
from genremilter.feedback.intake import Intake
from genremilter.feedback.silence import count_silence
from genremilter.feedback.spool import follow_spool
from genremilter.server.counters import ACCOUNT_STATES, Row
from genremilter.settings import Settings
from genremilter.store.database import Database

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 60


def gather_feedback(settings: Settings, counters: Row) -> None:
    """Run until TERM. Sources keep their place in the store, so they can be cut off anywhere."""
    for state in ACCOUNT_STATES:  # The row outlives the last gatherer, but its logins do not.
        counters[state] = 0
    database = None
    usual_pause = min(_LONGEST_PAUSE_SECONDS, max(0.2, settings.silence_hours * 60 * 60 / 2))
    while True:
        pause = usual_pause
        try:
            if database is None:
                database = Database(settings.store_url)
                intake = Intake(settings, database)
                if settings.spool:
                    _start(follow_spool, settings, intake, counters.add)
                if settings.imap:
                    counting = counters.add, counters.__setitem__
                    _start(watch_accounts, settings, intake, database.leases(), *counting)
            count_silence(settings, database)
        except (Problem, OSError) as error:
            logger.error("feedback waits for the store: %s", error)
            pause = max(pause, _RETRY_SECONDS) if database else _RETRY_SECONDS
        caught = signal.sigtimedwait({signal.SIGTERM}, pause)
        if caught and caught.si_signo == signal.SIGTERM:  # After STOP and CONT it can be junk.
            return


def _start(source: Callable[..., None], *arguments: object) -> None:
    def run() -> None:
        try:
            source(*arguments)
        except Exception:
            logger.exception("a source of feedback failed")
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)  # To restart.

    threading.Thread(target=run, daemon=True).start()
