"""One place among the daemon's processes, and whichever process fills it now."""

import logging
import os
import signal
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from math import inf

from genremilter.server.counters import Row

logger = logging.getLogger(__name__)

_RESTART_SECONDS = 1  # Between two starts, so that a child that cannot run does not spin.
_TICK_SECONDS = 0.25


@dataclass
class Child:
    name: str
    counters: Row
    wanted: bool = True
    pid: int = 0
    started: float = -inf
    deadline: float = inf
    """By which it must have ended, once it has been told to."""
    line: socket.socket | None = None
    """For orders, to a worker."""

    @property
    def dismissed(self) -> bool:
        return self.deadline < inf

    def is_due(self) -> bool:
        return self.wanted and not self.pid and time.monotonic() - self.started >= _RESTART_SECONDS

    def start(self, run: Callable[[], None]) -> None:
        self.started, self.deadline = time.monotonic(), inf
        try:
            self.pid = os.fork()
        except OSError as error:
            logger.error("cannot start a %s: %s", self.name, error)
            return
        if self.pid:
            logger.info("started %s pid=%d", self.name, self.pid)
            return
        status = 1
        try:
            run()
            status = 0
        except BaseException:
            logger.exception("the %s failed", self.name)
        finally:
            os._exit(status)

    def dismiss(self, seconds: float) -> None:
        """Ask it to end. After so long, `reap` kills it."""
        if self.pid:
            os.kill(self.pid, signal.SIGTERM)
            self.deadline = min(self.deadline, time.monotonic() + seconds)

    def kill(self) -> None:
        if self.pid:
            os.kill(self.pid, signal.SIGKILL)

    def reap(self) -> int | None:
        """Its exit status, once it has ended."""
        if time.monotonic() > self.deadline:
            self.kill()
        pid, status = os.waitpid(self.pid, os.WNOHANG)
        if not pid:
            return None
        self.pid = 0
        self.counters.stop_beating()
        return os.waitstatus_to_exitcode(status)


def stop_all(children: list[Child], seconds: float) -> None:
    for child in children:
        child.dismiss(seconds)
    for child in children:
        while child.pid and child.reap() is None:
            signal.sigtimedwait({signal.SIGCHLD}, _TICK_SECONDS)
