"""A scoring worker on the native engine: an epoll loop around the I/O-free protocol.

A message is one short connection, on which asyncio's transports cost more than the protocol does.
"""

import logging
import select
import signal
import socket
import time
from pathlib import Path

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
_READ_BYTES = 96 * 1024
_DONT_WAIT = socket.MSG_DONTWAIT


class _Peer:
    __slots__ = ("milter", "socket", "unsent")

    def __init__(self, connection: socket.socket, milter: MilterConnection) -> None:
        self.socket, self.milter, self.unsent = connection, milter, b""


class Worker:
    def __init__(self, settings: Settings, counters: Row, log: Log, scans: socket.socket) -> None:
        self._counters = counters
        self._scans = ScanSender(scans, counters)
        self._screener = Screener(settings, counters, log.line, self._scans.add)
        self._tcp = not isinstance(settings.milter, Path)
        self._poll = select.epoll()
        self._peers: dict[int, _Peer] = {}

    def run(self, listener: socket.socket) -> None:
        """Serve until TERM, and then finish the messages in hand."""
        listener.setblocking(False)
        self._poll.register(listener, select.EPOLLIN | select.EPOLLEXCLUSIVE)
        while signal.SIGTERM not in signal.sigpending():
            self._tick(listener)
        self._poll.unregister(listener)
        while self._accept(listener):  # Those in the backlog have begun too.
            pass
        listener.close()
        stopped = time.monotonic()
        while self._peers and (waited := time.monotonic() - stopped) < FINISHING_SECONDS:
            self._tick(listener)
            if waited > _IDLE_GRACE_SECONDS:
                for peer in list(self._peers.values()):
                    if not (peer.milter.session.in_message or peer.unsent):
                        self._close(peer)
        self._scans.drain(_DRAINING_SECONDS)

    def _tick(self, listener: socket.socket) -> None:
        self._counters.beat()
        end = time.monotonic() + _TICK_SECONDS
        while (left := end - time.monotonic()) > 0:
            for descriptor, _ in self._poll.poll(left, 64):
                if peer := self._peers.get(descriptor):
                    self._serve(peer)
                else:
                    self._accept(listener)
        self._scans.flush()

    def _accept(self, listener: socket.socket) -> bool:
        try:
            connection, _ = listener.accept()
        except (BlockingIOError, ConnectionAbortedError):
            return False
        except OSError as error:  # Out of descriptors, say. The other workers may have some.
            logger.error("cannot accept a connection: %s", error)
            time.sleep(_TICK_SECONDS)
            return False
        peer = self._peers[connection.fileno()] = _Peer(connection, MilterConnection(self._screen))
        self._poll.register(connection, select.EPOLLIN)
        self._serve(peer)  # The MTA speaks first, and has usually done so by now.
        return True

    def _screen(self, arrival: Arrival) -> Ruling:
        self._counters.beat()  # A run of slow messages is not a hang.
        return self._screener(arrival)

    def _serve(self, peer: _Peer) -> None:
        """Send what is left of the last reply, or else read and answer."""
        was_sending = bool(peer.unsent)
        try:
            if not was_sending:
                data = peer.socket.recv(_READ_BYTES, _DONT_WAIT)
                peer.unsent = peer.milter.receive(data)
                peer.milter.finished |= not data
                if self._tcp and not (peer.unsent or peer.milter.finished):
                    # No reply carries the acknowledgement, for which the MTA may wait 40 ms.
                    peer.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, True)
            if peer.unsent:
                peer.unsent = peer.unsent[peer.socket.send(peer.unsent, _DONT_WAIT) :]
        except BlockingIOError:
            pass
        except (OSError, ProtocolError) as error:
            if isinstance(error, ProtocolError):
                self._counters.add("protocol_errors")
                logger.warning("closing a connection: %s", error)
            peer.unsent, peer.milter.finished = b"", True
        if peer.milter.finished and not peer.unsent:
            self._close(peer)
        elif bool(peer.unsent) != was_sending:
            self._poll.modify(peer.socket, select.EPOLLOUT if peer.unsent else select.EPOLLIN)

    def _close(self, peer: _Peer) -> None:
        del self._peers[peer.socket.fileno()]
        peer.socket.close()  # That takes it out of the poll too.
