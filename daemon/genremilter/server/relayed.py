"""A message on its way through the proxy, without I/O: what a milter would see, and the edits."""

import re
from ipaddress import ip_address, ip_network

from genremilter.features.envelope import Envelope
from genremilter.message.headers import end_of_header
from genremilter.model.decision import Action
from genremilter.server.origin import behind_relays
from genremilter.server.session import FLAG_FIELD, UNKNOWN_LOGIN, Ruling, Session

HOLD_FIELD = "X-Genremilter-Quarantine"  # SMTP has no quarantine, so the next hop is asked.

_BARE_CR = re.compile(rb"\r(?!\n)")
_FIELD = re.compile(rb"^([^:\n]+): ?(.*(?:\n[ \t].*)*+)\n", re.M)
_PROTOCOL = re.compile(rb"\swith\s+(\w*SMTP\w*)", re.I)
_QUEUE_ID = re.compile(rb"\sid\s+([\w-]+)")
_PEER = ip_address("127.0.0.1")  # Stands for the MTA that hands us the message.


def from_wire(data: bytes) -> bytes:
    """Undo dot-stuffing, and end each line with LF.

    Servers disagree on whether a bare CR or LF ends a line, which is how a second message is
    smuggled inside a first. So none is passed on: as in Postfix, LF ends a line and CR is a space.
    """
    data = data.removeprefix(b".").replace(b"\r\n.", b"\r\n")  # RFC 5321 4.5.2
    return _BARE_CR.sub(b" ", data).replace(b"\r\n", b"\n")


def to_wire(message: bytes) -> bytes:
    """With the line that ends the data."""
    return (b"\n" + message).replace(b"\n.", b"\n..")[1:].replace(b"\n", b"\r\n") + b".\r\n"


def show(message: bytes, forwarded: dict[bytes, bytes], session: Session) -> None:
    """Give the session the client and the message, as the MTA would have told a milter of them."""
    end = end_of_header(message, 0, len(message))
    fields = (field.groups() for field in _FIELD.finditer(message, 0, end))
    received = next(fields)[1] if end and message[:9].lower() == b"received:" else b""
    if b"ADDR" in forwarded or forwarded.get(b"SOURCE") == b"LOCAL":
        client, helo = forwarded.get(b"ADDR", b"127.0.0.1"), forwarded.get(b"HELO", b"")
    else:
        origin = behind_relays(Envelope(_PEER), [received], (ip_network(_PEER),))
        client, helo = str(origin.client or "").encode(), origin.helo.encode("latin-1")
    session.connect(client)
    session.helo(helo)
    noted = _QUEUE_ID.search(received)
    session.queue_id = forwarded.get(b"IDENT") or (noted[1] if noted else b"")
    # RFC 3848. A client can get words of its own into the field, but cannot take out the MTA's.
    protocols = _PROTOCOL.findall(received)
    if protocols and all(name.upper().endswith((b"SMTPA", b"SMTPSA")) for name in protocols):
        session.login = UNKNOWN_LOGIN.encode()  # The field does not say whose.
    for name, value in fields:
        session.header(name, value)
    session.body(message[end:].removeprefix(b"\n").replace(b"\n", b"\r\n"))


def edited(message: bytes, ruling: Ruling) -> bytes:
    """With our fields in place of incoming copies."""
    added, removed = list(ruling.fields), list(ruling.replaced)
    if FLAG_FIELD in removed:  # Not in a trial.
        removed.append(HOLD_FIELD)
    if ruling.action is Action.QUARANTINE:
        added.append((HOLD_FIELD, "YES"))
    # Some readers go on past a line that is no field, so copies go up to the blank line.
    blank = (b"\n" + message).find(b"\n\n")
    head, body = (message, b"") if blank < 0 else (message[:blank], message[blank:])
    if removed:
        names = "|".join(removed).encode()
        head = re.sub(rb"(?im)^(?:%b)[ \t]*:.*\n(?:[ \t].*\n)*+" % names, b"", head)
    end = end_of_header(head, 0, len(head))
    ours = "".join(f"{name}: {value}\n" for name, value in added).encode()
    if ours and head.startswith((b" ", b"\t")):  # It would continue our last field.
        ours += b"\n"
    return b"".join([head[:end], ours, head[end:], body])
