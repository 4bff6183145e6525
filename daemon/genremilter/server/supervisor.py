"""Owns the sockets and the signals, forks the daemon's processes and keeps them running.

It has no threads and no open store, so forking is safe. Each child starts with TERM blocked and
takes it when it can stop cleanly. A child whose supervisor dies gets TERM too.
"""

import gc
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from genremilter.errors import Problem
from genremilter.features.domains import suffix_list
from genremilter.server.counters import Counters, Row
from genremilter.server.gathering import gather_feedback
from genremilter.server.learning import Learning
from genremilter.server.listeners import describe, listen
from genremilter.server.logs import Log
from genremilter.server.metrics import Metrics
from genremilter.server.monitor import run_monitor
from genremilter.server.scan_queue import open_channel
from genremilter.server.worker import FINISHING_SECONDS, Worker
from genremilter.settings import Settings
from genremilter.store.database import Database, StoreProblem
from genremilter.store.files import ensure_folder

logger = logging.getLogger(__name__)

_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}
_SIGNALS = {*_STOP_SIGNALS, signal.SIGHUP, signal.SIGCHLD}
_TICK_SECONDS = 0.25
_RESTART_SECONDS = 1  # Between two starts of one child, so that one that cannot run does not spin.
_HANG_SECONDS = 10  # Past the deadline, which cannot interrupt a call into C.
_GRACE_SECONDS = 5


@dataclass
class _Child:
    name: str
    counters: Row
    socket: socket.socket | None
    run: Callable[[Row, Log], None]
    pid: int = 0
    started: float = -_RESTART_SECONDS


class Supervisor:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._counters = counters = Counters()
        Log(partial(counters.supervisor.add, "log_lines_dropped")).install()
        ensure_folder(settings.state_dir)
        self._check_store()
        self._milter = listen("milter", settings.milter)
        self._http = listen("http", settings.http)
        self._scans_in, self._scans_out = open_channel()
        self._lifeline, self._lifeline_end = socket.socketpair()
        self._workers = [
            _Child("worker", row, self._milter, self._work)
            for row in counters.workers[: settings.workers]
        ]
        self._others = [
            _Child("learner", counters.learner, self._scans_out, self._learn),
            _Child("monitor", counters.monitor, self._http, self._monitor),
        ]
        if settings.spool or settings.imap:
            self._others.append(_Child("gatherer", counters.gatherer, None, self._gather))

    def _check_store(self) -> None:
        """A mistake in the settings stops the start, but a failing disk must not stop the mail."""
        if not os.access(self._settings.state_dir, os.R_OK | os.X_OK):
            raise Problem(f"state_dir: no permission to use {self._settings.state_dir}")
        try:
            with closing(Database(self._settings.store_url)):
                pass
        except (StoreProblem, OSError) as error:
            logger.error("starting without the store: %s", error)

    def run(self) -> None:
        """Serve until TERM or INT."""
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        suffix_list()  # Loaded once, and shared with the children.
        gc.freeze()
        logger.info(
            "serving milter=%s http=%s workers=%d state=%s",
            describe(self._milter),
            describe(self._http).removeprefix("inet:"),
            len(self._workers),
            self._settings.state_dir,
        )
        while True:
            self._tend()
            caught = signal.sigtimedwait(_SIGNALS, _TICK_SECONDS)
            if caught and caught.si_signo in _STOP_SIGNALS:
                break
        if isinstance(self._settings.milter, Path):
            self._settings.milter.unlink(missing_ok=True)
        for shared in (self._milter, self._http, self._scans_in):
            shared.close()
        _stop(self._workers, FINISHING_SECONDS + _GRACE_SECONDS)
        _stop(self._others, _GRACE_SECONDS)
        logger.info("stopped")

    def _tend(self) -> None:
        now = time.monotonic()
        for child in (*self._workers, *self._others):
            if child.pid and (status := _reap(child)) is not None:
                self._counters.supervisor.add("restarts")
                logger.error("the %s ended with status %d; starting another", child.name, status)
            if not child.pid and now - child.started >= _RESTART_SECONDS:
                self._start(child)
        patience = self._settings.deadline_seconds + _HANG_SECONDS
        for worker in self._workers:
            if worker.pid and min(worker.counters.quiet_for(), now - worker.started) > patience:
                logger.error("worker %d hangs; killing it", worker.pid)
                os.kill(worker.pid, signal.SIGKILL)

    def _start(self, child: _Child) -> None:
        child.started = time.monotonic()
        try:
            child.pid = os.fork()
        except OSError as error:
            logger.error("cannot start a %s: %s", child.name, error)
            return
        if child.pid:
            logger.info("started %s pid=%d", child.name, child.pid)
            return
        status = 1
        try:
            self._become(child)
            status = 0
        except BaseException:
            logger.exception("the %s failed", child.name)
        finally:
            os._exit(status)

    def _become(self, child: _Child) -> None:
        kept = (child.socket, self._scans_in) if child.name == "worker" else (child.socket,)
        for inherited in (
            self._milter,
            self._http,
            self._scans_in,
            self._scans_out,
            self._lifeline,
        ):
            if inherited not in kept:
                inherited.close()
        log = Log(partial(child.counters.add, "log_lines_dropped"))
        log.install()
        # The deadline's alarm must reach the main thread, so the other starts with it blocked.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGALRM})
        threading.Thread(target=self._end_with_supervisor, daemon=True).start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGALRM})
        child.run(child.counters, log)

    def _end_with_supervisor(self) -> None:
        with suppress(OSError):
            self._lifeline_end.recv(1)
        os.kill(os.getpid(), signal.SIGTERM)

    def _work(self, counters: Row, log: Log) -> None:
        Worker(self._settings, counters, log, self._scans_in).run(self._milter)

    def _learn(self, counters: Row, log: Log) -> None:
        Learning(self._settings, counters).run(self._scans_out)

    def _gather(self, counters: Row, log: Log) -> None:
        gather_feedback(self._settings, counters)

    def _monitor(self, counters: Row, log: Log) -> None:
        run_monitor(self._http, Metrics(self._settings, self._counters))


def _reap(child: _Child) -> int | None:
    """The child's exit status, once it has ended."""
    pid, status = os.waitpid(child.pid, os.WNOHANG)
    if not pid:
        return None
    child.pid = 0
    child.counters.stop_beating()
    return os.waitstatus_to_exitcode(status)


def _stop(children: list[_Child], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for child in children:
        if child.pid:
            os.kill(child.pid, signal.SIGTERM)
    for child in children:
        while child.pid and _reap(child) is None:
            if time.monotonic() > deadline:
                os.kill(child.pid, signal.SIGKILL)
            signal.sigtimedwait({signal.SIGCHLD}, _TICK_SECONDS)
