"""One client of the proxy. Each step of a message goes to the next hop, whose reply goes back.

The proxy stores nothing, so it says 250 only when the next hop has. Any trouble of its own is a
4xx, which leaves the message with the client.

aiosmtpd reads and dispatches the commands. Its own MAIL, RCPT and DATA are replaced, because they
respell addresses, refuse DSN parameters and bounce long lines.
"""

import asyncio
import logging
import re
import socket
from collections import defaultdict
from collections.abc import Awaitable, Callable

from aiosmtpd.smtp import SMTP

from genremilter.model.decision import Action
from genremilter.server import relayed
from genremilter.server.next_hop import NextHop, NextHopError
from genremilter.server.session import REFUSAL, Session
from genremilter.server.worker import Worker

logger = logging.getLogger(__name__)

_IDLE_SECONDS = 3600  # In front of its queue, Postfix keeps us waiting as long as its client does.
_COMMAND_BYTES = 4096
_MIRRORED = (b"SIZE", b"8BITMIME", b"SMTPUTF8", b"DSN")
_ATTRIBUTES = (b"NAME", b"ADDR", b"PORT", b"PROTO", b"HELO", b"IDENT", b"SOURCE")
_PATH = re.compile(rb'(FROM|TO): *(<(?:"(?:[^"\\]|\\.)*"|[^">])*>|[^ <]+)(?: .*)?', re.I)
_CONTROL = re.compile(rb"[\0\r\n]")
_XTEXT_ESCAPE = re.compile(rb"\+([0-9A-F]{2})")  # RFC 3461 4
_TRY_LATER = b"451 4.4.1 The next hop is unavailable; try again later"


def _bytes(argument: str | None) -> bytes:
    return (argument or "").encode(errors="surrogateescape")


def _address(keyword: bytes, argument: bytes) -> bytes | None:
    path = None if _CONTROL.search(argument) else _PATH.fullmatch(argument)
    return path[2] if path and path[1].upper() == keyword else None


def _from_xtext(value: bytes) -> bytes:
    return _XTEXT_ESCAPE.sub(lambda escape: bytes([int(escape[1], 16)]), value)


class Dialogue(SMTP):
    line_length_limit = 256 * 1024  # Of the read buffer. A message's lines may be longer.
    command_size_limit = _COMMAND_BYTES
    command_size_limits = defaultdict(lambda: _COMMAND_BYTES)  # noqa: RUF012

    def __init__(
        self, worker: Worker, extensions: Callable[[], Awaitable[dict[bytes, bytes]]]
    ) -> None:
        super().__init__(
            None,
            hostname=socket.gethostname(),
            ident="genremilter",
            enable_SMTPUTF8=True,
            timeout=_IDLE_SECONDS,
            loop=asyncio.get_running_loop(),
        )
        self._worker = worker
        self._extensions = extensions
        proxy = worker.settings().proxy
        self._lmtp = bool(proxy and proxy.lmtp)
        self._greeted = False
        self._message = Session(worker.screen)
        self._hop: NextHop | None = None
        self._recipients = 0
        self._forwarded: dict[bytes, bytes] = {}

    @property
    def in_message(self) -> bool:
        return self._hop is not None

    async def _say(self, reply: str | bytes) -> None:
        await self.push(reply.encode() if isinstance(reply, str) else reply)

    def hang_up(self, reply: str) -> None:
        if self.transport:
            self._writer.write(f"{reply}\r\n".encode())
            self._writer.close()

    def connection_lost(self, error: Exception | None) -> None:
        self._set_rset_state()
        super().connection_lost(error)

    def eof_received(self) -> bool | None:
        """Exim shuts its side with the data's end and QUIT. aiosmtpd would drop the message."""
        return asyncio.StreamReaderProtocol.eof_received(self)

    async def handle_exception(self, error: Exception) -> str:
        """aiosmtpd would answer 500, and so bounce the message."""
        if not isinstance(error, OSError | EOFError):  # Those mean that the client has gone.
            logger.error("the proxy failed with %s", type(error).__name__)
        self.hang_up("421 4.3.0 Internal error; try again later")
        raise asyncio.CancelledError

    def _set_rset_state(self) -> None:
        if self._hop:
            self._hop.close()
        self._hop, self._recipients, self._forwarded = None, 0, {}
        self._message.reset()

    async def smtp_HELO(self, hostname: str) -> None:
        await self._greet(lmtp=False, extended=False)

    async def smtp_EHLO(self, hostname: str) -> None:
        await self._greet(lmtp=False, extended=True)

    async def smtp_LHLO(self, hostname: str) -> None:
        await self._greet(lmtp=True, extended=True)

    async def _greet(self, lmtp: bool, extended: bool) -> None:
        if lmtp != self._lmtp:  # A mistake in the settings, over which no mail should bounce.
            return self.hang_up(f"421 4.3.5 This port speaks {'LMTP' if self._lmtp else 'SMTP'}")
        self._set_rset_state()
        lines = [self.hostname.encode()]
        if extended:
            try:
                offered = await self._extensions()
            except NextHopError as error:
                self._note(error)
                return self.hang_up(f"421{_TRY_LATER[3:].decode()}")
            # Promise only what the next hop can keep, so that the client converts what it must.
            lines += [
                (b"%b %b" % (key, offered[key])).strip() for key in _MIRRORED if key in offered
            ]
            lines += [b"PIPELINING", b"ENHANCEDSTATUSCODES", b" ".join([b"XFORWARD", *_ATTRIBUTES])]
        self._greeted = True
        *others, last = lines
        return await self._say(b"".join(b"250-%b\r\n" % line for line in others) + b"250 " + last)

    async def smtp_XFORWARD(self, arg: str | None) -> None:
        """Postfix's word on its own client, for the next message. Only trusted peers get here."""
        pairs = [word.partition(b"=") for word in _bytes(arg).split()]
        if self._hop:
            await self._say("503 5.5.1 A message is in progress")
        elif not pairs or not all(name.upper() in _ATTRIBUTES and sign for name, sign, _ in pairs):
            await self._say("501 5.5.4 Syntax: XFORWARD NAME=VALUE")
        else:
            self._forwarded |= {name.upper(): value for name, _, value in pairs}
            await self._say("250 2.0.0 OK")

    async def smtp_MAIL(self, arg: str | None) -> None:
        sender, address = _address(b"FROM", _bytes(arg)), self._worker.settings().next_hop
        if self._hop or not self._greeted:
            return await self._say("503 5.5.1 Greet first, and send one message at a time")
        if sender is None:
            return await self._say("501 5.5.4 Syntax: MAIL FROM:<ADDRESS>")
        assert address  # The daemon runs no proxy without one.
        self._hop = hop = NextHop(address)
        try:
            await hop.open()
            await self._forward_client(hop)
            reply = bytes(await hop.command(b"MAIL " + _bytes(arg)))
        except NextHopError as error:
            reply = self._note(error)
        if reply.startswith(b"2"):
            self._message.mail(sender)
        else:
            self._set_rset_state()
        return await self._say(reply)

    async def _forward_client(self, hop: NextHop) -> None:
        """For the next hop's log, so a refusal does not matter. One each keeps the lines short."""
        for name in hop.extensions.get(b"XFORWARD", b"").split():
            if name in self._forwarded:
                await hop.command(b"XFORWARD %b=%b" % (name, self._forwarded[name]))

    async def smtp_RCPT(self, arg: str | None) -> None:
        recipient = _address(b"TO", _bytes(arg))
        if not self._hop:
            return await self._say("503 5.5.1 MAIL first")
        if recipient is None:
            return await self._say("501 5.5.4 Syntax: RCPT TO:<ADDRESS>")
        if self._recipients and self._hop.lmtp and not self._lmtp:
            # SMTP's one reply could not say that some took the message and others did not.
            return await self._say("452 4.5.3 One recipient at a time")
        try:
            reply = bytes(await self._hop.command(b"RCPT " + _bytes(arg)))
        except NextHopError as error:
            reply = self._note(error)
        if reply.startswith(b"2"):
            self._recipients += 1
            self._message.recipient(recipient)
        return await self._say(reply)

    async def smtp_DATA(self, arg: str) -> None:
        if not (self._hop and self._recipients):
            return await self._say("503 5.5.1 No valid recipients")
        await self._say("354 End data with <CR><LF>.<CR><LF>")
        message = relayed.from_wire(await self._read_data())
        known = {
            name: _from_xtext(value)
            for name, value in self._forwarded.items()
            if value.upper() not in (b"[UNAVAILABLE]", b"[TEMPUNAVAIL]")
        }
        relayed.show(message, known, self._message)
        _, ruling = self._message.end()
        if ruling.action is Action.REJECT:
            await self._answer_recipients(REFUSAL.encode())
        else:
            await self._hand_on(self._hop, relayed.to_wire(relayed.edited(message, ruling)))
        return self._set_rset_state()

    async def _read_data(self) -> bytes:
        """Only CR LF . CR LF ends it (RFC 5321 4.1.1.4)."""
        data = bytearray(b"\r\n")
        while not data.endswith(b"\r\n.\r\n"):
            try:
                data += await self._reader.readuntil(b".\r\n")
            except asyncio.LimitOverrunError as overrun:
                data += await self._reader.readexactly(overrun.consumed)
        return bytes(memoryview(data)[2:-3])

    async def _hand_on(self, hop: NextHop, data: bytes) -> None:
        try:
            reply = await hop.command(b"DATA")
            if reply.accepted:
                raise hop.failure("it accepts a message that it has not seen")
            if reply.code < 400:
                hop.send(data)
                reply = await hop.reply()
                while hop.lmtp and self._recipients > 1:  # RFC 2033 4.2: a reply for each
                    await self._say(bytes(reply))
                    self._recipients -= 1
                    reply = await hop.reply()
            await self._answer_recipients(bytes(reply))
        except NextHopError as error:
            await self._answer_recipients(self._note(error))

    async def _answer_recipients(self, reply: bytes) -> None:
        await self._say(b"\r\n".join([reply] * (self._recipients if self._lmtp else 1)))

    def _note(self, error: NextHopError) -> bytes:
        """Returns the reply for the client."""
        self._worker.counters.add("next_hop_errors")
        logger.error("deferring mail, because the next hop failed: %s", error)
        return _TRY_LATER
