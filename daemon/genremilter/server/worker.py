"""A scoring worker on the native engine: asyncio on uvloop, around the I/O-free protocol."""

import asyncio
import logging
import signal
import socket
import time
from functools import partial
from typing import Any, cast

import uvloop

from genremilter.server.counters import Row
from genremilter.server.logs import Log
from genremilter.server.protocol import MilterConnection, ProtocolError
from genremilter.server.scan_queue import ScanSender
from genremilter.server.screening import Screener
from genremilter.server.session import Arrival, Ruling
from genremilter.settings import Settings

logger = logging.getLogger(__name__)

FINISHING_SECONDS = 20
# An MTA buffers the steps that need no reply, so a connection that looks idle may not be.
_IDLE_GRACE_SECONDS = 1
_DRAINING_SECONDS = 3
_TICK_SECONDS = 0.1


class Worker:
    def __init__(self, settings: Settings, counters: Row, log: Log, scans: socket.socket) -> None:
        self.counters = counters
        self.connections: set[_Connection] = set()
        self._scans = ScanSender(scans, counters)
        self._screener = Screener(settings, counters, log.line, self._scans.add)

    def screen(self, arrival: Arrival) -> Ruling:
        self.counters.beat()  # A run of slow messages is not a hang.
        return self._screener(arrival)

    def run(self, listener: socket.socket) -> None:
        """Serve until TERM, and then finish the messages in hand."""
        uvloop.run(self._serve(listener))
        self._scans.drain(_DRAINING_SECONDS)

    async def _serve(self, listener: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        stopping = asyncio.Event()
        loop.add_signal_handler(signal.SIGTERM, stopping.set)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
        # uvloop sets TCP_NODELAY, without which each verdict would wait 40 ms.
        listen: Any = loop.create_server
        if listener.family == socket.AF_UNIX:  # The socket's file is the supervisor's to remove.
            listen = partial(cast(Any, loop.create_unix_server), cleanup_socket=False)
        server = await listen(partial(_Connection, self), sock=listener, backlog=socket.SOMAXCONN)
        while not stopping.is_set():
            await self._tick()
        server.close()
        stopped = time.monotonic()
        while self.connections and (waited := time.monotonic() - stopped) < FINISHING_SECONDS:
            if waited > _IDLE_GRACE_SECONDS:
                for connection in list(self.connections):
                    connection.close_if_idle()
            await self._tick()

    async def _tick(self) -> None:
        self.counters.beat()
        self._scans.flush()
        await asyncio.sleep(_TICK_SECONDS)


class _Connection(asyncio.Protocol):
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._milter = MilterConnection(worker.screen)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._worker.connections.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._worker.connections.discard(self)

    def data_received(self, data: bytes) -> None:
        try:
            if reply := self._milter.receive(data):
                self._transport.write(reply)
        except ProtocolError as error:
            self._worker.counters.add("protocol_errors")
            logger.warning("closing a connection: %s", error)
            self._transport.abort()
        if self._milter.finished:
            self._transport.close()

    def close_if_idle(self) -> None:
        if not self._milter.session.in_message:
            self._transport.close()
