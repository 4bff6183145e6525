"""A scoring process, whatever its engine: it beats, takes new settings, and stops gracefully.

A reload changes a worker in place, so its connections stay and no process is left over.
"""

import gc
import os
import signal
import socket
import time
from collections.abc import Callable
from typing import Protocol

from genremilter.server.counters import Row
from genremilter.server.logs import Log
from genremilter.server.orders import Orders
from genremilter.server.scan_queue import ScanSender
from genremilter.server.screening import Screener
from genremilter.server.session import Arrival, Ruling
from genremilter.settings import Settings

FINISHING_SECONDS = 20
# An MTA buffers the steps that need no reply, so a connection that looks idle may not be.
_IDLE_GRACE_SECONDS = 1
_DRAINING_SECONDS = 3
_TICK_SECONDS = 0.1


class Engine(Protocol):
    """Speaks to the MTA on a listener that it shares with other workers."""

    def start_accepting(self) -> None: ...

    def stop_accepting(self) -> None: ...

    def serve(self, seconds: float) -> None:
        """For about so long. Only here, in the main thread, may it have messages screened."""

    def has_connections(self) -> bool: ...

    def close_idle(self) -> bool:
        """End the connections with no message in hand. True if the process may now end."""


EngineFactory = Callable[["Worker", socket.socket], Engine]


class Worker:
    def __init__(
        self, settings: Settings, counters: Row, log: Log, scans: socket.socket, orders: Orders
    ) -> None:
        self.counters = counters
        self._log = log
        self._orders = orders
        self._channel = scans
        self._scans = ScanSender(scans, counters)
        self._wanted = True
        self._stopping = False
        self._adopt(settings)

    def settings(self) -> Settings:
        """The newest."""
        self._take_orders()
        return self._settings

    def screen(self, arrival: Arrival) -> Ruling:
        self.counters.beat()  # A run of slow messages is not a hang.
        self._take_orders()
        return self._screener(arrival)

    def run(self, make_engine: EngineFactory, listener: socket.socket) -> None:
        """Serve until TERM, and then finish the messages in hand."""
        self._take_signals()
        engine = make_engine(self, listener)
        while not self._stopping:
            engine.start_accepting()
            while self._wanted and not self._stopping:
                self._tick(engine)
            engine.stop_accepting()
            # A reload has lowered `workers`. The next may raise it before our connections end.
            while not (self._wanted or self._stopping):
                self._tick(engine)
                self._stopping |= not engine.has_connections()
        listener.close()
        stopped = time.monotonic()
        while (waited := time.monotonic() - stopped) < FINISHING_SECONDS:
            self._tick(engine)
            if not engine.has_connections():
                break
            if waited > _IDLE_GRACE_SECONDS and engine.close_idle():
                break
        self._scans.drain(_DRAINING_SECONDS)

    def _take_signals(self) -> None:
        """Linux offers a signal to the main thread first, so libmilter's own thread gets none."""

        def stop(_signal: int, _frame: object) -> None:
            self._stopping = True

        signal.signal(signal.SIGTERM, stop)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # A terminal sends these to every process.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())

    def _tick(self, engine: Engine) -> None:
        self.counters.beat()
        engine.serve(_TICK_SECONDS)
        self._take_orders()
        self._scans.flush()

    def _take_orders(self) -> None:
        while order := self._orders.take():
            # Under the old number, so that scans which wait to be sent go to the new learner.
            os.dup2(order.scans, self._channel.fileno())
            os.close(order.scans)
            self._wanted = order.wanted
            self._adopt(order.settings)
            gc.collect()  # We seldom collect, and the old screener's cycles hold files open.

    def _adopt(self, settings: Settings) -> None:
        self._settings = settings
        self._screener = Screener(settings, self.counters, self._log.line, self._scans.add)
