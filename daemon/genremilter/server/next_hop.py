"""The proxy's SMTP and LMTP client: one connection for one message, with replies kept as sent.

Anything but a proper reply raises NextHopError, as does every later call.
"""

import asyncio
import re
import socket
from pathlib import Path
from typing import NamedTuple

from genremilter.settings import Hop

_CONNECTING_SECONDS = 30
_REPLY_SECONDS = 600  # RFC 5321 4.5.3.2.6, for the end of the data, which is the longest wait.
_MOST_REPLY_LINES = 100
_REPLY_LINE = re.compile(rb"[2-5]\d\d(?:([ -])[^\r\n]*)?(?=\r?\n)")
_CLOSING = 421


class NextHopError(Exception):
    """The next hop has not taken the message, or we cannot know that it has."""


class Reply(NamedTuple):
    lines: list[bytes]

    @property
    def code(self) -> int:
        return int(self.lines[-1][:3])

    @property
    def accepted(self) -> bool:
        return self.code < 300

    def __bytes__(self) -> bytes:
        return b"\r\n".join(self.lines)


class NextHop:
    def __init__(self, hop: Hop) -> None:
        self.lmtp = hop.lmtp
        self.extensions: dict[bytes, bytes] = {}
        """Each keyword of its greeting, and the parameters."""
        self._address = hop.address
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self._awaiting = False

    async def open(self) -> None:
        try:
            async with asyncio.timeout(_CONNECTING_SECONDS):
                if isinstance(self._address, Path):
                    self._streams = await asyncio.open_unix_connection(self._address)
                else:
                    self._streams = await asyncio.open_connection(*self._address)
                if (reply := await self.reply()).accepted:
                    verb = b"LHLO " if self.lmtp else b"EHLO "
                    reply = await self.command(verb + socket.gethostname().encode())
        except (OSError, UnicodeError) as error:
            raise self.failure(str(error) or "no greeting in time") from error
        if not reply.accepted:  # That is about us and not the message, which must not bounce.
            raise self.failure(f"it greets with {reply.code}")
        for line in reply.lines[1:]:
            keyword, _, parameters = line[4:].upper().partition(b" ")
            self.extensions[keyword] = parameters

    async def command(self, line: bytes) -> Reply:
        self.send(line + b"\r\n")
        return await self.reply()

    def send(self, data: bytes) -> None:
        if self._streams:
            self._streams[1].write(data)

    async def reply(self) -> Reply:
        if not self._streams:
            raise NextHopError("the connection has ended")
        lines: list[bytes] = []
        self._awaiting = True
        try:
            async with asyncio.timeout(_REPLY_SECONDS):
                while not lines or lines[-1][3:4] == b"-":
                    parsed = _REPLY_LINE.match(await self._streams[0].readline())
                    if not parsed or len(lines) > _MOST_REPLY_LINES:
                        raise self.failure("it hung up, or sent no proper reply")
                    lines.append(parsed[0])
        except (OSError, ValueError) as error:
            raise self.failure(str(error) or "no reply in time") from error
        if Reply(lines).code == _CLOSING:
            raise self.failure("it is shutting down")
        self._awaiting = False
        return Reply(lines)

    def failure(self, cause: str) -> NextHopError:
        """Hang up, and return the error to raise."""
        self.close()
        return NextHopError(cause)

    def close(self) -> None:
        if self._streams:
            writer, self._streams = self._streams[1], None
            if self._awaiting:  # Drop what is unsent: our client will send the message again.
                writer.transport.abort()
            else:
                writer.write(b"QUIT\r\n")
                writer.close()
