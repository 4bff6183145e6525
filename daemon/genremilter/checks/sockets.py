"""Whether an address in an MTA's settings leads to one of the daemon's sockets."""

import socket
import stat
from pathlib import Path
from shlex import quote

from genremilter.checks.access import SystemUser
from genremilter.checks.findings import Findings, fault
from genremilter.settings import SocketAddress

_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1", "": "127.0.0.1"}


def leads_to(dialled: SocketAddress | None, listening: SocketAddress) -> bool:
    if isinstance(dialled, Path) and isinstance(listening, Path):
        mounted = dialled.exists() and listening.exists() and dialled.samefile(listening)
        return mounted or dialled.resolve() == listening.resolve()
    if isinstance(dialled, tuple) and isinstance(listening, tuple) and dialled[1] == listening[1]:
        return listening[0] in _EVERYWHERE or bool(_hosts(dialled[0]) & _hosts(listening[0]))
    return False


def _hosts(name: str) -> set[object]:
    try:
        return {found[4][0] for found in socket.getaddrinfo(name, None)}
    except (OSError, UnicodeError):
        return {name}


def host_and_port(host: str, port: str) -> tuple[str, int] | None:
    try:
        return host.strip("[]"), int(port) if port.isdecimal() else socket.getservbyname(port)
    except OSError:
        return None


def to_dial(listening: tuple[str, int]) -> tuple[str, int]:
    return _EVERYWHERE.get(listening[0], listening[0]), listening[1]


def spelled(address: SocketAddress) -> str:
    if isinstance(address, Path):
        return f"unix:{address}"
    host, port = to_dial(address)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def check_socket_access(user: SystemUser, path: Path, start: Path | None = None) -> Findings:
    """While the daemon is down there is no socket, and only the way to it can be tried."""
    whole = (start or Path()) / path
    if not whole.parent.is_dir():
        create = f"install -d -o DAEMON_USER -g {user.gid} -m 750 {quote(str(whole.parent))}"
        yield fault(f"the socket's folder {whole.parent} does not exist", create)
    elif closed := user.obstacle("x", path.parent, start):
        status, word = closed.stat(), quote(str(closed))
        fix = f"chgrp {user.gid} {word} && chmod g+x {word}"
        if status.st_gid and status.st_mode & stat.S_IXGRP:  # systemd would undo a chgrp.
            fix = f"usermod -aG {status.st_gid} {user.name}"
        yield fault(f"the user {user.name} may not enter {closed}, on the way to the socket", fix)
    elif whole.exists() and not user.may("w", path, start):
        yield fault(f"the user {user.name} may not use {whole}", f"chmod 666 {quote(str(whole))}")
