"""Open the daemon's sockets, or raise a Problem that names the setting."""

import errno
import logging
import socket
import time
from pathlib import Path
from typing import Any

from genremilter.errors import Problem
from genremilter.settings import SocketAddress

logger = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.1
# The workers of a supervisor that was just killed hold its sockets for a moment longer.
_PATIENCE_SECONDS = 3


def listen(setting: str, address: SocketAddress, *, blocking: bool = False) -> socket.socket:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            listener = _listen_unix(address) if isinstance(address, Path) else _listen_tcp(*address)
            listener.setblocking(blocking)
            return listener
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                where = address if isinstance(address, Path) else "{}:{}".format(*address)
                raise Problem(
                    f"{setting}: cannot listen on {where}: {error.strerror or error}"
                ) from error
            time.sleep(0.1)


def describe(listener: socket.socket) -> str:
    """The address as a setting spells it, with the port that the system chose for port 0."""
    name = listener.getsockname()
    if listener.family == socket.AF_UNIX:
        return f"unix:{name}"
    return f"inet:[{name[0]}]:{name[1]}" if ":" in name[0] else f"inet:{name[0]}:{name[1]}"


def _listen_tcp(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
    # Connections inherit it. Without it, a verdict can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def _listen_unix(path: Path) -> socket.socket:
    with socket.socket(socket.AF_UNIX) as probe:
        if path.is_socket() and probe.connect_ex(str(path)) == errno.ECONNREFUSED:
            path.unlink()
    listener = socket.create_server(str(path), family=socket.AF_UNIX, backlog=socket.SOMAXCONN)
    path.chmod(0o666)  # As with Postfix's own sockets, the folder decides who may connect.
    return listener


def accept(listener: socket.socket) -> tuple[socket.socket, Any] | None:
    """The next connection and its peer, if one waits and can be taken."""
    try:
        return listener.accept()
    except (BlockingIOError, ConnectionAbortedError):
        return None
    except OSError as error:  # Out of descriptors, say. The other workers may have some.
        logger.error("cannot accept a connection: %s", error)
        time.sleep(_PAUSE_SECONDS)
        return None
