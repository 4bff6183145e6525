"""Whether the daemon answers on each of its sockets. No message is sent."""

import socket
import struct
from pathlib import Path

from genremilter.checks.findings import Findings, fault, ok
from genremilter.checks.sockets import spelled, to_dial
from genremilter.settings import Settings, SocketAddress
from genremilter.store.presence import daemon_runs

_PATIENCE_SECONDS = 5
# Protocol 6, with every action and step on offer. The answer has the same command letter.
_NEGOTIATION = struct.pack("!IcIII", 13, b"O", 6, 0x1FF, 0x1FFFFF)
_HEALTH = b"GET /healthz HTTP/1.0\r\n\r\n"


def check_daemon(settings: Settings) -> Findings:
    troubles = (
        {"milter": _trouble(settings.milter, _NEGOTIATION, 4, b"O")} if settings.milter else {}
    )
    troubles["http"] = _trouble(settings.http, _HEALTH, len("HTTP/1.0 "), b"200")
    if settings.proxy:
        troubles["proxy"] = _trouble(settings.proxy.address, b"", 0, b"220")
    failing = {name: trouble for name, trouble in troubles.items() if trouble}
    if not failing:
        sockets = (spelled(address) for address in (settings.milter, settings.http) if address)
        yield ok(f"it answers on {' and '.join(sockets)}")
    elif (first := next(iter(troubles))) in failing and not daemon_runs(settings.state_dir):
        fix = "systemctl start genremilter, or run `genremilter serve`"
        yield fault(f"it is not running: {failing[first]}", fix)
    else:
        for name, trouble in failing.items():
            fix = f"see that it runs with this `{name}` setting, restart it, and read its log"
            yield fault(trouble, fix)
    if settings.next_hop and (trouble := _trouble(settings.next_hop.address, b"", 0, b"220")):
        yield fault(f"the proxy's next hop fails: {trouble}", "start it, or correct `next_hop`")


def _trouble(address: SocketAddress, question: bytes, offset: int, expected: bytes) -> str:
    """Nothing, if the answer has the expected bytes at the offset."""
    try:
        with _connect(address) as connection, connection.makefile("rb") as stream:
            connection.sendall(question)
            answer = stream.read(offset + len(expected))[offset:]
    except OSError as error:
        if isinstance(error, PermissionError):
            raise PermissionError(error.errno, error.strerror, spelled(address)) from None
        return f"{spelled(address)} does not answer ({error.strerror or error})"
    return "" if answer == expected else f"{spelled(address)} gives the wrong answer"


def _connect(address: SocketAddress) -> socket.socket:
    if not isinstance(address, Path):
        return socket.create_connection(to_dial(address), _PATIENCE_SECONDS)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_PATIENCE_SECONDS)
        connection.connect(str(address))
        return connection.dup()
