"""Watch each account on a thread and a connection of its own, so that none holds up another."""

import logging
import random
import threading
import time
from collections.abc import Callable

from genremilter.accounts import Account
from genremilter.feedback.events import Folder
from genremilter.feedback.imap.connection import FAILURES, connect, disconnect, explain
from genremilter.feedback.imap.ledger import Ledger
from genremilter.feedback.imap.looking import Look
from genremilter.feedback.imap.mailbox import NO_JUNK, Mailbox
from genremilter.feedback.imap.waiting import pause, polls_everything, pulse
from genremilter.feedback.intake import Intake
from genremilter.settings import Settings
from genremilter.store.backend import Leases

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOGINS = 0.03  # Servers limit the logins in progress.
_SECONDS_BETWEEN_GAUGES = 0.5
_LEASE_POLL_SECONDS = (0.5, 3)
_FIRST_RETRY_SECONDS = 1.0
_LONGEST_RETRY_SECONDS = 300
# Looks without any sign of a change: often where polls can miss one, and seldom in any case.
_BLIND_LOOK_SECONDS = 5
_FULL_LOOK_SECONDS = 60


def watch_accounts(
    settings: Settings,
    intake: Intake,
    leases: Leases,
    count: Callable[[str], None],
    gauge: Callable[[str, int], None],
) -> None:
    """Never returns. `gauge` is told how many accounts are watched, and how many are failing."""
    accounts = {str(account): account for account in settings.imap}.values()
    watches = [_Watch(account, settings, intake, leases, count) for account in accounts]
    leases.want([watch.lease for watch in watches])
    for watch in watches:
        threading.Thread(target=watch.run, daemon=True).start()
        time.sleep(_SECONDS_BETWEEN_LOGINS)
    while True:
        states = [watch.state for watch in watches]
        for state in ("watched", "failing"):
            gauge(state, states.count(state))
        time.sleep(_SECONDS_BETWEEN_GAUGES)


class _Watch:
    def __init__(
        self,
        account: Account,
        settings: Settings,
        intake: Intake,
        leases: Leases,
        count: Callable[[str], None],
    ) -> None:
        self._account, self._settings, self._intake, self._count = account, settings, intake, count
        self._leases, self.lease = leases, f"imap {account}"
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._failures: set[str] = set()
        self._folder_troubles: set[str] = set()
        self._announced = False

    @property
    def state(self) -> str:
        return "failing" if self._failures else "watched" if self._announced else "starting"

    def run(self) -> None:
        while True:
            self._await_lease()
            try:
                client = connect(self._account)
                try:
                    self._follow(Mailbox(client, self._settings))
                finally:
                    disconnect(client)
            except FAILURES as error:
                self._fail(explain(error))
            except Exception as error:  # An answer that IMAPClient cannot parse may quote mail.
                self._fail(f"cannot read the server's answer ({type(error).__name__})")
            time.sleep(self._retry_seconds * random.uniform(1, 1.5))
            self._retry_seconds = min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS)

    def _await_lease(self) -> None:
        """Of the hosts that share a store, one watches each account."""
        if self._leases.holds(self.lease):
            return
        self._failures, self._announced = set(), False
        self._retry_seconds = _FIRST_RETRY_SECONDS
        while not self._leases.holds(self.lease):
            time.sleep(random.uniform(*_LEASE_POLL_SECONDS))  # Which also spreads the logins.

    def _follow(self, mailbox: Mailbox) -> None:
        ledger = Ledger(self._account, self._intake)
        polled: dict[str, Folder] = {}
        full_look_due = 0.0
        while self._leases.holds(self.lease):
            suspects = {Folder.INBOX, Folder.JUNK}
            if time.monotonic() >= full_look_due:
                suspects, full_look_due = set(Folder), time.monotonic() + _FULL_LOOK_SECONDS
            mailbox.close()
            before = pulse(mailbox, polled)  # Taken first, so that no change falls in between.
            look = Look(mailbox, ledger, self._account.user)
            look.take(suspects)
            self._report(look)
            polled = {
                name: kind for name, kind in look.folders.items() if name not in look.unreadable
            }
            sees_all = mailbox.has_modseq and polls_everything(mailbox, polled)
            due = full_look_due if sees_all else time.monotonic() + _BLIND_LOOK_SECONDS
            while not pause(mailbox) and pulse(mailbox, polled) == before:
                # Only now has every kind of command worked.
                self._retry_seconds = _FIRST_RETRY_SECONDS
                self._recover()
                is_ours = self._leases.holds(self.lease)
                if time.monotonic() >= due or ledger.loose_ends.unseen or not is_ours:
                    break

    def _report(self, look: Look) -> None:
        troubles = {f"cannot read the folder {name!r}" for name in look.unreadable}
        if Folder.JUNK not in look.folders.values():
            troubles.add(NO_JUNK)
        for trouble in sorted(troubles - self._folder_troubles):
            self._count("imap_errors")
            logger.warning("imap %s: %s", self._account, trouble)
        self._folder_troubles = troubles
        if not self._announced:
            logger.info("imap %s: watching", self._account)
            self._announced = True

    def _fail(self, cause: str) -> None:
        self._count("imap_errors")
        # Dovecot ends its answers with the time that they took, which would make each one news.
        gist = "".join(filter(str.isalpha, cause))
        if gist not in self._failures:
            logger.error("imap %s: %s", self._account, cause)
        self._failures.add(gist)

    def _recover(self) -> None:
        if self._failures:
            logger.info("imap %s: working again", self._account)
            self._failures.clear()
