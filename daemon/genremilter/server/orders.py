"""How the supervisor tells a running worker of a reload. Neither ever waits for the other."""

import os
import pickle
import select
import socket
from typing import NamedTuple

from genremilter.settings import Settings


class Order(NamedTuple):
    settings: Settings
    wanted: bool
    """False if the worker is now one too many."""
    scans: int
    """The descriptor of the channel to the next learner."""


def open_line() -> tuple[socket.socket, socket.socket]:
    """The supervisor's end and the worker's. No other process can reach it, so pickle is safe."""
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)


def send_order(line: socket.socket, order: Order) -> None:
    """Raises OSError if the worker is dead, or has long stopped reading."""
    # Long lists of users or senders would not fit a packet.
    with open(os.memfd_create("settings"), "wb") as file:
        pickle.dump(order.settings, file)
        file.flush()
        file.seek(0)
        socket.send_fds(line, [bytes([order.wanted])], [file.fileno(), order.scans])


class Orders:
    def __init__(self, line: socket.socket) -> None:
        self._line = line
        self._poll = select.poll()
        self._poll.register(line, select.POLLIN)

    def take(self) -> Order | None:
        """The next one, if there is any. Cheap enough to ask before each message."""
        if not self._poll.poll(0):
            return None
        wanted, descriptors, _, _ = socket.recv_fds(self._line, 1, 2)
        if not wanted:  # The supervisor is dead.
            return None
        settings, scans = descriptors
        with open(settings, "rb") as file:
            return Order(pickle.load(file), bool(wanted[0]), scans)
