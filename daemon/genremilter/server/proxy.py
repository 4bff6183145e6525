"""The proxy's engine: an asyncio loop that admits the site's own mail servers, and nobody else.

The next hop sees every message come from this host, and most relay for such mail. So admitting a
stranger would make an open relay, whatever the next hop's own rules are.
"""

import asyncio
import logging
import socket
import time
from contextlib import suppress
from math import inf

from genremilter.server.listeners import accept
from genremilter.server.next_hop import NextHop
from genremilter.server.origin import is_within, parse_client
from genremilter.server.proxy_dialogue import Dialogue
from genremilter.server.worker import Worker
from genremilter.settings import Hop

logger = logging.getLogger(__name__)

_EXTENSIONS_SECONDS = 60
# Not 554: a server that was left off the list by mistake must keep its mail.
_NOT_ADMITTED = b"421 4.7.0 This host is not in genremilter's proxy_clients\r\n"


class ProxyEngine:
    def __init__(self, worker: Worker, listener: socket.socket) -> None:
        logging.getLogger("mail.log").setLevel(logging.CRITICAL)  # aiosmtpd's lines quote clients.
        self._worker = worker
        self._listener = listener
        self._loop = asyncio.new_event_loop()
        self._connecting: set[asyncio.Task[None]] = set()
        self._dialogues: set[Dialogue] = set()
        self._probe: asyncio.Task[dict[bytes, bytes]] | None = None
        self._probed: Hop | None = None
        self._probe_expires = inf

    def start_accepting(self) -> None:
        self._loop.add_reader(self._listener, self._accept)

    def stop_accepting(self) -> None:
        self._loop.remove_reader(self._listener)
        while self._accept():  # Those in the backlog have begun too.
            pass

    def serve(self, seconds: float) -> None:
        self._loop.run_until_complete(asyncio.sleep(seconds))
        self._dialogues = {dialogue for dialogue in self._dialogues if dialogue.transport}

    def has_connections(self) -> bool:
        return bool(self._dialogues or self._connecting)

    def close_idle(self) -> bool:
        for dialogue in self._dialogues:
            if not dialogue.in_message:
                dialogue.hang_up("421 4.3.2 Shutting down")
        return not self.has_connections()

    def _accept(self) -> bool:
        if not (accepted := accept(self._listener)):
            return False
        connection, peer = accepted
        task = self._loop.create_task(self._admit(connection, peer[0] if peer else ""))
        self._connecting.add(task)
        task.add_done_callback(self._connecting.discard)
        return True

    async def _admit(self, connection: socket.socket, host: str) -> None:
        clients = self._worker.settings().proxy_clients
        # A Unix socket's folder decides who may connect.
        if connection.family == socket.AF_UNIX or is_within(parse_client(host), clients):
            dialogue = Dialogue(self._worker, self._extensions)
            await self._loop.connect_accepted_socket(lambda: dialogue, connection)
            self._dialogues.add(dialogue)
            return
        logger.warning("turning away %s, which is not in proxy_clients", host)
        with connection, suppress(OSError):
            connection.send(_NOT_ADMITTED, socket.MSG_DONTWAIT)

    async def _extensions(self) -> dict[bytes, bytes]:
        """The next hop's. Clients share one look, so an idle one holds no connection there."""
        hop = self._worker.settings().next_hop
        assert hop
        if not self._probe or hop != self._probed or time.monotonic() > self._probe_expires:
            self._probed, self._probe_expires = hop, inf
            self._probe = self._loop.create_task(self._ask_extensions(hop))
        return await asyncio.shield(self._probe)

    async def _ask_extensions(self, address: Hop) -> dict[bytes, bytes]:
        hop, lifetime = NextHop(address), 0
        try:
            await hop.open()
            lifetime = _EXTENSIONS_SECONDS
            return hop.extensions
        finally:
            hop.close()
            self._probe_expires = time.monotonic() + lifetime
