"""The little that differs between SQLite and PostgreSQL."""

from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import Any, Protocol

from sqlalchemy import Connection, Engine, Table

from genremilter.errors import Problem

Row = Sequence[Any]


class StoreProblem(Problem):
    pass


class StoreAway(StoreProblem):
    """It cannot be used now, but whatever was meant for it is worth keeping until it can."""


class NewerSchema(StoreAway):
    pass


class Access(Enum):
    READ = auto()
    WRITE = auto()
    WRITE_SLOWLY = auto()
    SCANS = auto()


class Leases(Protocol):
    """Work that only one host may do. A lease lasts until it is closed or its host falls silent."""

    def want(self, names: Collection[str]) -> None:
        """Try for these now, and again and again for those that others hold."""

    def holds(self, name: str) -> bool: ...

    def close(self) -> None: ...


class Backend(Protocol):
    name: str
    """For messages. It holds no password."""
    is_shared: bool
    engine: Engine
    driver_error: type[Exception]

    def begin(self, connection: Connection, access: Access) -> None: ...

    def problem(self, error: BaseException | None) -> StoreProblem: ...

    def insert(self, connection: Connection, table: Table, rows: Sequence[Row]) -> None: ...

    def leases(self) -> Leases: ...

    def used_bytes(self, connection: Connection, exactly: bool) -> int: ...

    def release_free_space(self, erase: bool) -> None: ...
