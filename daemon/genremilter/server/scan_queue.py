"""Carries scans and notes from the workers to the store. No verdict waits: when full, it drops.

The channel is a packet socket, so a killed process leaves neither a lock nor half a scan in it.
"""

import logging
import select
import socket
import time
from collections import deque
from collections.abc import Callable

import msgpack

from genremilter.server.counters import Row
from genremilter.store.records import Note, Scan, pack

logger = logging.getLogger(__name__)

_PACKET_BYTES = 96 * 1024
_BACKLOG_PACKETS = 200
_SOCKET_BUFFER_BYTES = 4 * 1024 * 1024  # The kernel may grant less.
_LARGEST_PACKET = 1024 * 1024
_GATHERING_SECONDS = 0.25
_SCANS_PER_COMMIT = 2000


def open_channel() -> tuple[socket.socket, socket.socket]:
    """The workers' end and the learner's."""
    sending, receiving = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    sending.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER_BYTES)
    sending.setblocking(False)
    return sending, receiving


class ScanSender:
    def __init__(self, channel: socket.socket, counters: Row) -> None:
        self._channel = channel
        self._counters = counters
        self._filling: list[bytes] = []
        self._filled_bytes = 0
        self._backlog: deque[list[bytes]] = deque()

    def add(self, record: Scan | Note) -> None:
        self._filling.append(pack((isinstance(record, Scan), record)))
        self._filled_bytes += len(self._filling[-1])
        if self._filled_bytes > _PACKET_BYTES:
            self.flush()

    def flush(self) -> None:
        """Send what the channel takes now. Call it regularly."""
        if self._filling:
            self._backlog.append(self._filling)
            self._filling, self._filled_bytes = [], 0
        while self._backlog:
            try:
                self._channel.send(b"".join(self._backlog[0]))
                self._backlog.popleft()
            except BlockingIOError:
                if len(self._backlog) <= _BACKLOG_PACKETS:
                    return
                self._drop_oldest()
            except OSError:
                self._drop_oldest()

    def drain(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self.flush()
        while self._backlog and (left := deadline - time.monotonic()) > 0:
            select.select([], [self._channel], [], left)
            self.flush()
        while self._backlog:
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        self._counters.add("scans_dropped", len(self._backlog.popleft()))


def receive_scans(
    channel: socket.socket, store: Callable[[list[Scan], list[Note]], None], counters: Row
) -> None:
    """Hand over scans in batches, until no sender is left."""
    buffer = memoryview(bytearray(_LARGEST_PACKET))
    unpacker = msgpack.Unpacker()
    size, failing = 1, False
    while size:
        select.select([channel], [], [])
        deadline = time.monotonic() + _GATHERING_SECONDS
        scans: list[Scan] = []
        notes: list[Note] = []
        while size and len(scans) < _SCANS_PER_COMMIT and (left := deadline - time.monotonic()) > 0:
            if select.select([channel], [], [], left)[0]:
                size = channel.recv_into(buffer)
                unpacker.feed(buffer[:size])
                for is_scan, fields in unpacker:
                    if is_scan:
                        scans.append(Scan._make(fields))
                    else:
                        notes.append(Note._make(fields))
        try:
            if scans or notes:
                store(scans, notes)
            failing = False
        except Exception as error:
            counters.add("scans_dropped", len(scans))
            if not failing:
                logger.error("dropping scans, which cannot be stored: %s", error)
            failing = True
