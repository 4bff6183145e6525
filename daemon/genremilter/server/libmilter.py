"""The libmilter engine: pymilter's callbacks, each passed on to the connection's Session.

They run in libmilter's threads, and hand each finished message to the main thread, where the
deadline's alarm works. Importing this raises ImportError if pymilter is missing.
"""

import gc
import logging
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from typing import Any

import milter

from genremilter.message import limits
from genremilter.model.decision import Action
from genremilter.server import libmilter_repairs as repairs
from genremilter.server.protocol import WANTED_MACROS
from genremilter.server.session import QUARANTINE_REASON, REFUSAL, Arrival, Ruling, Session
from genremilter.server.worker import Worker

logger = logging.getLogger(__name__)

_ACTIONS = milter.ADDHDRS | milter.CHGHDRS | milter.QUARANTINE | milter.SETSYMLIST
_STEPS = (
    milter.P_NR_CONN | milter.P_NR_HELO | milter.P_NR_MAIL | milter.P_NR_RCPT | milter.P_NR_HDR
    | milter.P_NR_BODY | milter.P_NOEOH | milter.P_NOUNKNOWN | milter.P_NODATA
)  # fmt: skip
# libmilter accepts before the first callback, and sends its reply after the last.
_SETTLING_SECONDS = 0.3


class _Connection:
    """Each method is the callback of its name, less the context."""

    def __init__(self, context: Any, session: Session, actions: int) -> None:
        self.session = session
        self.ending = False
        self._context = context
        self._actions = actions
        self._connected = False

    def connect(self, _name: str, family: int, address: Any) -> None:
        self._connected = True
        if family == socket.AF_UNIX:
            self.session.connect(b"127.0.0.1")
        else:
            self.session.connect(address[0].encode() if address else b"")

    def helo(self, name: str) -> None:
        self.session.helo(name.encode())

    def envfrom(self, sender: bytes, *_parameters: bytes) -> None:
        self.session.login = self._macro("{auth_authen}")
        self.session.mail(sender)
        self.session.queue_id = self._macro("i")

    def envrcpt(self, recipient: bytes, *_parameters: bytes) -> None:
        self.session.recipient(recipient)

    def header(self, name: str, value: bytes) -> None:
        self.session.header(name.encode(), value)

    def body(self, chunk: bytes) -> None:
        self.session.body(chunk)

    def abort(self) -> None:
        self.session.reset()

    def eom(self) -> int:
        self.session.queue_id = self._macro("i") or self.session.queue_id
        forged, ruling = self.session.end()
        if ruling.action is Action.REJECT:
            self._context.setreply(*REFUSAL.split(" ", 2))
            return int(milter.REJECT)
        with suppress(milter.error):  # The MTA has gone, and applies its default action.
            for name, copy in forged if self._actions & milter.CHGHDRS else ():
                self._context.chgheader(name, copy, None)
            for name, value in ruling.fields if self._actions & milter.ADDHDRS else ():
                self._context.addheader(name, value)
            if ruling.action is Action.QUARANTINE and self._actions & milter.QUARANTINE:
                self._context.quarantine(QUARANTINE_REASON)
        return int(milter.CONTINUE)

    def undecodable(self, word: bytes) -> None:
        """pymilter skips a callback whose argument is not UTF-8. The stage tells which it was."""
        if not self._connected:
            self._connected = True  # The client's name. Its address is lost, so it is a stranger.
        elif not self.session.in_message:
            self.session.helo(word)

    def _macro(self, name: str) -> bytes:
        try:
            return str(self._context.getsymval(name) or "").encode()
        except UnicodeDecodeError as error:
            return error.object


# pymilter gives each connection a thread state of its own, and with that, context variables.
_connection: ContextVar[_Connection] = ContextVar("connection")


def _step(method: Callable[..., None]) -> Callable[..., int]:
    def callback(_context: object, *arguments: object) -> int:
        method(_connection.get(), *arguments)
        return int(milter.NOREPLY)  # For an older MTA, libmilter says "continue".

    return callback


def _on_exception(kind: type[BaseException], error: BaseException, _trace: object) -> None:
    """In place of a traceback, which could quote mail and would wait for the log's reader."""
    if isinstance(error, UnicodeDecodeError):
        _connection.get().undecodable(error.object)
    else:
        logger.error("a libmilter callback failed with %s", kind.__name__)


class LibmilterEngine:
    def __init__(self, worker: Worker, listener: socket.socket) -> None:
        self._worker = worker
        self._listener = listener
        self._arrivals: SimpleQueue[tuple[Arrival, SimpleQueue[Ruling]]] = SimpleQueue()
        self._connections: set[_Connection] = set()
        self._last_activity = 0.0
        self._unbind_thread = repairs.thread_unbinder()
        self._register()
        self._socket = repairs.BorrowedListener(listener)
        self._thread = threading.Thread(target=milter.main, daemon=True)
        repairs.allow_packets_of(limits.MESSAGE_BYTES)
        sys.excepthook = _on_exception
        gc.disable()  # A finalizer that calls back into Python can crash in libmilter's threads.

    def _register(self) -> None:
        for name in ("connect", "helo", "envfrom", "envrcpt", "header", "body", "abort"):
            getattr(milter, f"set_{name}_callback")(_step(getattr(_Connection, name)))
        milter.set_eom_callback(self._end)
        milter.set_close_callback(self._close)
        milter.set_exception_policy(milter.CONTINUE)  # ACCEPT would let a bad HELO skip the filter.
        milter.register("genremilter", negotiate=self._negotiate)

    def start_accepting(self) -> None:
        self._socket.lend()
        if self._thread.ident is None:
            # Its threads inherit the mask, which leaves every signal to the main thread.
            usual = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            self._thread.start()
            signal.pthread_sigmask(signal.SIG_SETMASK, usual)

    def stop_accepting(self) -> None:
        deadline = time.monotonic() + _SETTLING_SECONDS  # Those in the backlog have begun too.
        while select.select([self._listener], [], [], 0)[0] and time.monotonic() < deadline:
            self.serve(0.01)
        self._socket.take_back()
        self._last_activity = time.monotonic()

    def serve(self, seconds: float) -> None:
        if self._thread.ident and not self._thread.is_alive():
            raise RuntimeError("libmilter has stopped")
        end = time.monotonic() + seconds
        with suppress(Empty):
            while (left := end - time.monotonic()) > 0:
                arrival, answer = self._arrivals.get(timeout=left)
                answer.put(self._worker.screen(arrival))
        if gc.get_count()[0] > gc.get_threshold()[0]:
            gc.collect()

    def has_connections(self) -> bool:
        return bool(self._connections) or not self._has_settled()

    def close_idle(self) -> bool:
        """libmilter cannot close one connection, so the idle ones end with the process."""
        busy = any(each.session.in_message or each.ending for each in self._connections.copy())
        return not busy and self._has_settled()

    def _has_settled(self) -> bool:
        return time.monotonic() - self._last_activity > _SETTLING_SECONDS

    def _negotiate(self, context: Any, options: list[int]) -> int:
        self._unbind_thread()
        actions = options[0] & _ACTIONS
        options[:] = actions, options[1] & _STEPS, 0, 0
        if actions & milter.SETSYMLIST:
            for stage, names in WANTED_MACROS.items():
                context.setsymlist(stage, names)
        connection = _Connection(context, Session(self._screen), actions)
        self._connections.discard(_connection.get(connection))
        self._connections.add(connection)
        _connection.set(connection)
        return int(milter.CONTINUE)

    def _screen(self, arrival: Arrival) -> Ruling:
        answer: SimpleQueue[Ruling] = SimpleQueue()
        self._arrivals.put((arrival, answer))
        return answer.get()

    def _end(self, _context: object) -> int:
        connection = _connection.get()
        connection.ending = True
        try:
            return connection.eom()
        finally:
            self._last_activity = time.monotonic()
            connection.ending = False

    def _close(self, _context: object) -> int:
        if connection := _connection.get(None):
            self._connections.discard(connection)
        return int(milter.CONTINUE)
