"""Leases as session-level advisory locks, all on one connection that a thread keeps alive.

The server ends that session once it has been idle for a while. So a lease passes on when its host
dies, freezes or is cut off, and the host stops counting on it before that.
"""

import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

import psycopg

from genremilter.errors import Problem

# Sites in different schemas of one database have different locks.
LOCK_KEY = "hashtextextended(concat('genremilter ', current_schema(), ' ', {name}), 0)"

_RENEWAL_SECONDS, _TRUSTED_SECONDS, _LEASE_SECONDS = 1, 6, 8
_TAKE = (
    "SELECT name FROM unnest(%s::text[]) AS name "
    f"WHERE pg_try_advisory_lock({LOCK_KEY.format(name='name')})"
)


class PostgreSQLLeases:
    def __init__(self, connect: Callable[[], psycopg.Connection[Any]]) -> None:
        self._connect = connect
        self._connection: psycopg.Connection[Any] | None = None
        self._wanted: frozenset[str] = frozenset()
        self._held: frozenset[str] = frozenset()
        self._renewed = 0.0
        self._turn = threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._keep, daemon=True).start()

    def want(self, names: Collection[str]) -> None:
        self._wanted |= frozenset(names)
        self._renew()

    def holds(self, name: str) -> bool:
        return name in self._held and time.monotonic() < self._renewed + _TRUSTED_SECONDS

    def close(self) -> None:
        self._closed.set()
        with self._turn:
            self._drop()

    def _keep(self) -> None:
        while not self._closed.wait(_RENEWAL_SECONDS):
            self._renew()

    def _renew(self) -> None:
        with self._turn:
            if self._closed.is_set():
                return
            asked = time.monotonic()
            try:
                if self._connection is None:
                    self._connection = self._connect()
                    self._connection.autocommit = True
                    self._connection.execute(f"SET idle_session_timeout = '{_LEASE_SECONDS}s'")
                taken = self._connection.execute(_TAKE, [sorted(self._wanted - self._held)])
                self._held |= {name for (name,) in taken}
                self._renewed = asked
            except (psycopg.Error, Problem):  # Whoever uses the store next reports it.
                self._drop()

    def _drop(self) -> None:
        self._held = frozenset()
        if self._connection:
            with suppress(psycopg.Error):
                self._connection.close()
        self._connection = None
