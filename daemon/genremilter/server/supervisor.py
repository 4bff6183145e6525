"""Owns the sockets and the signals, forks the daemon's processes and keeps them running.

It has no threads and no open store, so forking is safe. Each child starts with TERM blocked and
takes it when it can stop cleanly. A child whose supervisor dies gets TERM too.

At a reload the workers, which hold the MTA's connections, are sent the new settings. The other
children are replaced.
"""

import gc
import logging
import os
import resource
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from math import inf
from pathlib import Path

from genremilter.errors import Problem
from genremilter.features.regions import preload
from genremilter.server.children import Child, stop_all
from genremilter.server.counters import MOST_WORKERS, Counters
from genremilter.server.gathering import gather_feedback
from genremilter.server.learning import Learning
from genremilter.server.listeners import describe, listen
from genremilter.server.logs import Log
from genremilter.server.metrics import Metrics
from genremilter.server.monitor import run_monitor
from genremilter.server.notify import Notifier
from genremilter.server.orders import Order, Orders, open_line, send_order
from genremilter.server.scan_queue import open_channel
from genremilter.server.serving import check_settings, milter_engine, reloaded
from genremilter.server.worker import FINISHING_SECONDS, EngineFactory, Worker
from genremilter.settings import Settings
from genremilter.store.backend import NewerSchema, StoreProblem
from genremilter.store.database import Database
from genremilter.store.files import ensure_folder

logger = logging.getLogger(__name__)

_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}
_SIGNALS = {*_STOP_SIGNALS, signal.SIGHUP, signal.SIGCHLD}
_TICK_SECONDS = 0.25
_HANG_SECONDS = 10  # Past the deadline, which cannot interrupt a call into C.
_GRACE_SECONDS = 5


class Supervisor:
    def __init__(self, settings: Settings, read_settings: Callable[[], Settings]) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})  # An early one must not kill us.
        check_settings(settings)
        self._settings, self._read_settings = settings, read_settings
        self._counters = counters = Counters()
        self._systemd = Notifier()
        Log(partial(counters.supervisor.add, "log_lines_dropped")).install()
        ensure_folder(settings.state_dir)
        self._check_store()
        self._listeners: dict[str, socket.socket] = {}
        self._engines: dict[str, EngineFactory] = {}
        self._workers: list[Child] = []
        if settings.milter:
            self._listeners["worker"] = listen("milter", settings.milter)
            self._engines["worker"] = milter_engine(settings)
            self._workers += [Child("worker", row) for row in counters.workers[:MOST_WORKERS]]
        if settings.proxy:
            from genremilter.server.proxy import ProxyEngine  # Slow to import.

            self._listeners["proxy"] = listen("proxy", settings.proxy.address)
            self._engines["proxy"] = ProxyEngine
            self._workers += [Child("proxy", row) for row in counters.workers[MOST_WORKERS:]]
        self._listeners["monitor"] = listen("http", settings.http, blocking=True)
        self._scans_in, self._scans_out = open_channel()
        self._lifeline, self._lifeline_end = socket.socketpair()
        self._gatherer = Child("gatherer", counters.gatherer)
        self._learner = Child("learner", counters.learner)
        self._others = [self._learner, Child("monitor", counters.monitor), self._gatherer]
        self._choose_children()

    def _check_store(self) -> None:
        """A mistake in the settings stops the start, but a failing disk must not stop the mail."""
        if not os.access(self._settings.state_dir, os.R_OK | os.X_OK):
            raise Problem(f"state_dir: no permission to use {self._settings.state_dir}")
        try:
            with closing(Database(self._settings.store_url)):
                pass
        except NewerSchema:
            raise
        except (StoreProblem, OSError) as error:
            logger.error("starting without the store: %s", error)

    def _choose_children(self) -> None:
        for place, worker in enumerate(self._workers):
            worker.wanted = place % MOST_WORKERS < self._settings.workers
        self._gatherer.wanted = bool(self._settings.spool or self._settings.imap)

    def run(self) -> None:
        """Serve until TERM or INT."""
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        # Each connection takes a descriptor, and the usual soft limit is 1,024.
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):  # The hard limit may lie above the kernel's own.
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        preload()
        gc.freeze()
        self._announce()
        ready = False
        while True:
            self._tend()
            self._systemd.alive()
            beating = (worker.counters.quiet_for() < inf for worker in self._workers)
            if not ready and (any(beating) or not self._workers):
                ready = True
                self._systemd.ready("serving")
            caught = signal.sigtimedwait(_SIGNALS, _TICK_SECONDS)
            if caught and caught.si_signo in _STOP_SIGNALS:
                break
            if caught and caught.si_signo == signal.SIGHUP:
                self._systemd.reloading()
                self._systemd.ready(self._reload())
        self._stop()

    def _announce(self) -> None:
        milter, proxy = self._listeners.get("worker"), self._listeners.get("proxy")
        logger.info(
            "serving milter=%s http=%s workers=%d state=%s engine=%s%s",
            describe(milter) if milter else "none",
            describe(self._listeners["monitor"]).removeprefix("inet:"),
            self._settings.workers,
            self._settings.state_dir,
            self._settings.engine,
            f" proxy={describe(proxy)}" if proxy else "",
        )

    def _stop(self) -> None:
        self._systemd.stopping()
        for listener in self._listeners.values():
            if listener.family == socket.AF_UNIX:
                Path(listener.getsockname()).unlink(missing_ok=True)
            listener.close()
        self._scans_in.close()
        stop_all(self._workers, FINISHING_SECONDS + _GRACE_SECONDS)
        stop_all(self._others, _GRACE_SECONDS)
        logger.info("stopped")

    def _reload(self) -> str:
        """Returns the status for systemd to show."""
        try:
            self._settings = reloaded(self._settings, self._read_settings())
        except Exception as error:  # Whatever the file holds, mail must go on.
            self._counters.supervisor.add("reload_errors")
            logger.error("keeping the old settings: %s", error)
            return f"serving with the old settings: {error}"
        self._choose_children()
        # A learner ends once its channel has no sender left, so it loses no scan. A channel that
        # no learner reads yet is kept for the next.
        if self._learner.pid and not self._learner.dismissed:
            self._scans_in.close()
            self._scans_out.close()
            self._scans_in, self._scans_out = open_channel()
        for worker in self._workers:
            if worker.pid and worker.line:
                order = Order(self._settings, worker.wanted, self._scans_in.fileno())
                try:
                    send_order(worker.line, order)
                except OSError:
                    worker.kill()  # Its successor starts with the new settings.
        for child in self._others:
            child.dismiss(_GRACE_SECONDS)
        logger.info("reloaded the settings")
        return "serving"

    def _tend(self) -> None:
        for child in (*self._workers, *self._others):
            if child.pid and (status := child.reap()) is not None:
                self._note_end(child, status)
            if child.is_due():
                self._start(child)
        now, patience = time.monotonic(), self._settings.deadline_seconds + _HANG_SECONDS
        for worker in self._workers:
            if worker.pid and min(worker.counters.quiet_for(), now - worker.started) > patience:
                logger.error("worker %d hangs; killing it", worker.pid)
                worker.kill()

    def _note_end(self, child: Child, status: int) -> None:
        if child.wanted and not child.dismissed:
            self._counters.supervisor.add("restarts")
            logger.error("the %s ended with status %d; starting another", child.name, status)

    def _start(self, child: Child) -> None:
        if child.name not in self._engines:
            child.start(partial(self._serve_aside, child))
            return
        if child.line:
            child.line.close()
        child.line, orders = open_line()
        with orders:
            child.start(partial(self._work, child, orders))

    def _work(self, child: Child, orders: socket.socket) -> None:
        listener = self._listeners[child.name]
        log = self._become(child, listener, self._scans_in)
        worker = Worker(self._settings, child.counters, log, self._scans_in, Orders(orders))
        worker.run(self._engines[child.name], listener)

    def _serve_aside(self, child: Child) -> None:
        if child.name == "learner":
            self._become(child, self._scans_out)
            Learning(self._settings, child.counters).run(self._scans_out)
        elif child.name == "monitor":
            self._become(child, self._listeners["monitor"])
            run_monitor(self._listeners["monitor"], Metrics(self._settings, self._counters))
        else:
            self._become(child)
            gather_feedback(self._settings, child.counters)

    def _become(self, child: Child, *kept: socket.socket) -> Log:
        lines = [worker.line for worker in self._workers if worker.line]
        ends = (self._scans_in, self._scans_out, self._lifeline)
        for inherited in (*self._listeners.values(), *lines, *ends):
            if inherited not in kept:
                inherited.close()
        log = Log(partial(child.counters.add, "log_lines_dropped"))
        log.install()
        # The deadline's alarm must reach the main thread, so the other starts with it blocked.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGALRM})
        threading.Thread(target=self._end_with_supervisor, daemon=True).start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGALRM})
        return log

    def _end_with_supervisor(self) -> None:
        with suppress(OSError):
            self._lifeline_end.recv(1)
        os.kill(os.getpid(), signal.SIGTERM)
