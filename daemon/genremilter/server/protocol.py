"""The milter protocol, version 6, without I/O: bytes from the MTA in, bytes for the MTA out.

A packet is a 32-bit length, a command letter and its data. The constants are libmilter's
(mfdef.h and mfapi.h). We ask to be spared every reply but the last, so that a message costs one
round trip, and an older MTA that cannot grant that gets "continue" at each step.
"""

import struct
from collections.abc import Container
from functools import lru_cache

from genremilter.message import limits
from genremilter.model.decision import Action
from genremilter.server.session import QUARANTINE_REASON, REFUSAL, Screen, Session

_VERSION, _OLDEST_VERSION = 6, 2
_ADD_HEADERS, _CHANGE_HEADERS, _QUARANTINE, _SET_MACROS = 0x01, 0x10, 0x20, 0x100
_NO_END_OF_HEADERS, _NO_UNKNOWN, _NO_DATA = 0x40, 0x100, 0x200

(
    _NEGOTIATE, _MACROS, _CONNECT, _HELO, _MAIL, _RECIPIENT, _DATA, _HEADER, _END_OF_HEADERS,
    _BODY, _END, _UNKNOWN, _ABORT, _QUIT, _NEXT_CONNECTION,
) = _COMMANDS = b"ODCHMRTLNBEUAQK"  # fmt: skip
_NO_REPLY = {
    _HEADER: 0x80, _CONNECT: 0x1000, _HELO: 0x2000, _MAIL: 0x4000, _RECIPIENT: 0x8000,
    _DATA: 0x10000, _UNKNOWN: 0x20000, _END_OF_HEADERS: 0x40000, _BODY: 0x80000,
}  # fmt: skip
_WANTED_STEPS = sum(_NO_REPLY.values()) | _NO_END_OF_HEADERS | _NO_UNKNOWN | _NO_DATA
# At MAIL, where Sendmail gives the queue id, and at the end of the message, where Postfix does.
WANTED_MACROS = {2: "i,{auth_authen}", 5: "i"}

_LONGEST_PACKET = limits.MESSAGE_BYTES
_HEAD_BYTES, _unpack_head = 5, struct.Struct("!IB").unpack_from
_OPTIONS = struct.Struct("!III")
_NUMBER = struct.Struct("!I")


class ProtocolError(Exception):
    """The peer is no MTA. Close the connection."""


def _packet(command: bytes, data: bytes = b"") -> bytes:
    return _NUMBER.pack(len(data) + 1) + command + data


_CONTINUE = _packet(b"c")
_REJECT = _packet(b"y", f"{REFUSAL}\0".encode())


@lru_cache(maxsize=16)
def _negotiate(offer: bytes) -> tuple[int, frozenset[int], bytes]:
    """The actions that we may take, the steps that need a reply, and our answer to the offer."""
    if len(offer) < _OPTIONS.size:
        raise ProtocolError("the option negotiation is cut short")
    version, actions, steps = _OPTIONS.unpack(offer)
    if version < _OLDEST_VERSION:
        raise ProtocolError(f"milter protocol {version} is too old")
    actions &= _ADD_HEADERS | _CHANGE_HEADERS | _QUARANTINE | _SET_MACROS
    reply = _OPTIONS.pack(min(version, _VERSION), actions, steps & _WANTED_STEPS)
    if actions & _SET_MACROS:
        for stage, names in WANTED_MACROS.items():
            reply += _NUMBER.pack(stage) + names.encode() + b"\0"
    answered = frozenset(step for step, flag in _NO_REPLY.items() if not steps & flag)
    return actions, answered, _packet(b"O", reply)


class MilterConnection:
    def __init__(self, screen: Screen) -> None:
        self.session = Session(screen)
        self.finished = False
        self._screen = screen
        self._actions = 0
        self._answered: Container[int] = _NO_REPLY
        self._pending: list[bytes] = []
        self._missing = 0  # Bytes to go before the pending packet can be read.
        self._surplus = 0  # Bytes of an overlong packet that are still to be skipped.

    def receive(self, data: bytes) -> bytes:
        """Take the next bytes from the MTA, cut anywhere, and return those to send to it."""
        if self._pending:
            self._pending.append(data)
            self._missing -= len(data)
            if self._missing > 0:
                return b""
            data = b"".join(self._pending)
            self._pending = []
        replies, fields = [], []
        at, size = self._surplus, len(data)
        while at < size and not self.finished:
            start = end = at + _HEAD_BYTES
            if start <= size:
                length, command = _unpack_head(data, at)
                if not length or command not in _COMMANDS:
                    raise ProtocolError(f"not a milter packet: {data[at:start]!r}")
                end += length - 1 if length <= _LONGEST_PACKET else _LONGEST_PACKET
            if end > size:
                self._pending, self._missing, at = [data[at:]], end - size, size
                break
            if command == _HEADER:  # Most packets are, so they are handed over together.
                fields.append(data[start : end - 1])
            else:
                if fields:
                    self.session.headers(fields)
                    fields = []
                if reply := self._handle(command, data[start:end]):
                    replies.append(reply)
            if command in self._answered:
                replies.append(_CONTINUE)
            at = start + length - 1
        if fields:
            self.session.headers(fields)
        self._surplus = max(0, at - size)
        return b"".join(replies)

    def _handle(self, command: int, data: bytes) -> bytes:
        session = self.session
        if command == _MACROS:
            if data[:1] in b"ME":
                self._macros(data[1:].split(b"\0"))
        elif command == _BODY:
            session.body(data)
        elif command == _END:
            session.body(data)
            return self._end()
        elif command == _NEGOTIATE:
            self._actions, self._answered, reply = _negotiate(data[: _OPTIONS.size])
            return reply
        elif command == _CONNECT:
            peer = data.partition(b"\0")[2]  # A family letter, a 16-bit port and the address.
            session.connect(b"127.0.0.1" if peer[:1] == b"L" else peer[3:].rstrip(b"\0"))
        elif command == _HELO:
            session.helo(data.partition(b"\0")[0])
        elif command == _MAIL:
            session.mail(data.partition(b"\0")[0])
        elif command == _RECIPIENT:
            session.recipient(data.partition(b"\0")[0])
        elif command == _ABORT:
            session.reset()
        elif command == _NEXT_CONNECTION:
            self.session = Session(self._screen)
        elif command == _QUIT:
            self.finished = True
        return b""

    def _macros(self, words: list[bytes]) -> None:
        for name, value in zip(words[::2], words[1::2], strict=False):
            if name in (b"i", b"{i}") and value:
                self.session.queue_id = value
            elif name == b"{auth_authen}":
                self.session.login = value

    def _end(self) -> bytes:
        forged, ruling = self.session.end()
        if ruling.action is Action.REJECT:
            return _REJECT
        replies = []
        if self._actions & _CHANGE_HEADERS:
            replies += [
                _packet(b"m", _NUMBER.pack(copy) + f"{name}\0\0".encode()) for name, copy in forged
            ]
        if self._actions & _ADD_HEADERS:
            replies += [
                _packet(b"h", f"{name}\0{value}\0".encode()) for name, value in ruling.fields
            ]
        if ruling.action is Action.QUARANTINE and self._actions & _QUARANTINE:
            replies.append(_packet(b"q", f"{QUARANTINE_REASON}\0".encode()))
        return b"".join([*replies, _CONTINUE])
