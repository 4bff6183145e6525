"""The native engine: an epoll loop around the I/O-free protocol.

A message is one short connection, on which asyncio's transports cost more than the protocol does.
"""

import logging
import select
import socket
import time

from genremilter.server.listeners import accept
from genremilter.server.protocol import MilterConnection, ProtocolError
from genremilter.server.worker import Worker

logger = logging.getLogger(__name__)

_READ_BYTES = 96 * 1024
_DONT_WAIT = socket.MSG_DONTWAIT


class _Peer:
    __slots__ = ("milter", "socket", "unsent")

    def __init__(self, connection: socket.socket, milter: MilterConnection) -> None:
        self.socket, self.milter, self.unsent = connection, milter, b""


class NativeEngine:
    def __init__(self, worker: Worker, listener: socket.socket) -> None:
        self._screen = worker.screen
        self._counters = worker.counters
        self._listener = listener
        self._tcp = listener.family != socket.AF_UNIX
        if self._tcp:  # The MTA speaks first, so wake us only then.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_DEFER_ACCEPT, 1)
        self._poll = select.epoll()
        self._peers: dict[int, _Peer] = {}

    def start_accepting(self) -> None:
        self._poll.register(self._listener, select.EPOLLIN | select.EPOLLEXCLUSIVE)

    def stop_accepting(self) -> None:
        self._poll.unregister(self._listener)
        while self._accept():  # Those in the backlog have begun too.
            pass

    def serve(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            for descriptor, _ in self._poll.poll(left, 64):
                if peer := self._peers.get(descriptor):
                    self._exchange(peer)
                else:
                    self._accept()

    def has_connections(self) -> bool:
        return bool(self._peers)

    def close_idle(self) -> bool:
        for peer in list(self._peers.values()):
            if not (peer.milter.session.in_message or peer.unsent):
                self._close(peer)
        return not self._peers

    def _accept(self) -> bool:
        if not (accepted := accept(self._listener)):
            return False
        connection = accepted[0]
        peer = self._peers[connection.fileno()] = _Peer(connection, MilterConnection(self._screen))
        self._poll.register(connection, select.EPOLLIN)
        self._exchange(peer)  # The MTA speaks first, and has usually done so by now.
        return True

    def _exchange(self, peer: _Peer) -> None:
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
