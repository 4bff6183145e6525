"""The store on a PostgreSQL server, for several hosts.

Writers of the log take turns under one advisory lock, which they hold until they commit. Positions
thus commit in order and without gaps, so a host that reads past its last one skips nothing.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Table, create_engine, func, literal, select, text

from genremilter.errors import Problem
from genremilter.store.backend import Access, Leases, Row, StoreAway, StoreProblem
from genremilter.store.schema import blobs, metadata

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict

    from genremilter.store.postgresql_leases import LOCK_KEY, PostgreSQLLeases
except ImportError as error:
    raise Problem(
        f"store: PostgreSQL needs psycopg ({error}); in the source folder, run "
        "`make install EXTRAS=postgresql` or `pip install '.[postgresql]'`"
    ) from error

_OLDEST_SERVER = 14  # It has idle_session_timeout, which ends a lease.
# Both ends give up on a silent peer after about 10 s. The URL can override ours.
_CLIENT_SETTINGS = {
    "application_name": "genremilter",
    "client_encoding": "utf8",
    "connect_timeout": 3,
    "keepalives_idle": 4,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
_SERVER_SETTINGS = """
SET tcp_keepalives_idle = 4; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3;
SET lock_timeout = '120s'; SET default_transaction_isolation = 'read committed'
"""
_TAKE_TURN = f"SELECT pg_advisory_xact_lock({LOCK_KEY.format(name=repr('writer'))})"
_BEGIN = {
    Access.READ: "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    Access.WRITE: f"SET LOCAL idle_in_transaction_session_timeout = '10s'; {_TAKE_TURN}",
    Access.WRITE_SLOWLY: f"SET LOCAL idle_in_transaction_session_timeout = 0; {_TAKE_TURN}",
    Access.SCANS: "SET LOCAL synchronous_commit = off",
}
_AWAY = (
    psycopg.OperationalError,
    psycopg.InterfaceError,
    psycopg.errors.IdleInTransactionSessionTimeout,
    psycopg.errors.ReadOnlySqlTransaction,  # A standby, before or after a failover.
)
_COPY_TYPES = {str: "text", float: "float8", bytes: "bytea", bool: "bool"}
_SAMPLED_ROWS = 2000
_ROW_OVERHEAD = 100  # Its header, and its entries in indexes.
_LIVE_ROWS = text("SELECT pg_stat_get_live_tuples(CAST(:name AS regclass))")


class PostgreSQL:
    is_shared = True
    driver_error: type[Exception] = psycopg.Error

    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:  # Its message quotes the URL.
            raise Problem("store: not a PostgreSQL URL; write special characters as %XX") from None
        self._parameters: dict[str, Any] = {**_CLIENT_SETTINGS, **given}
        # An unescaped "@" or "/" in a password would put the rest of it into the host's name.
        if "@" in f"{given.get('host')}{given.get('port')}{given.get('dbname')}":
            raise Problem("store: write an @ or a / in the user or the password as %40 or %2F")
        port = f":{given['port']}" if "port" in given else ""
        self.name = f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}"
        self.engine = create_engine(
            "postgresql+psycopg://", creator=self._connect, pool_pre_ping=True
        )

    def _connect(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(**self._parameters)
        version = connection.info.server_version // 10_000
        encoding = connection.info.parameter_status("server_encoding")
        if version < _OLDEST_SERVER or encoding not in ("UTF8", "SQL_ASCII"):
            connection.close()
            raise Problem(
                f"{self.name}: needs PostgreSQL {_OLDEST_SERVER} or later and the encoding UTF8, "
                f"not {version} and {encoding}"
            )
        connection.execute(_SERVER_SETTINGS)
        connection.commit()
        return connection

    def begin(self, connection: Connection, access: Access) -> None:
        connection.exec_driver_sql(_BEGIN[access])

    def problem(self, error: BaseException | None) -> StoreProblem:
        # Only the first line: the details quote the row.
        cause = str(error).strip().partition("\n")[0]
        return (StoreAway if isinstance(error, _AWAY) else StoreProblem)(f"{self.name}: {cause}")

    def insert(self, connection: Connection, table: Table, rows: Sequence[Row]) -> None:
        names = ", ".join(f'"{column.name}"' for column in table.c)
        kinds = [
            _COPY_TYPES.get(column.type.python_type) or str(column.type).lower()
            for column in table.c
        ]
        cursor: Any = connection.connection.cursor()
        with cursor.copy(f"COPY {table.name} ({names}) FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(kinds)
            for row in rows:
                copy.write_row(row)

    def leases(self) -> Leases:
        return PostgreSQLLeases(self._connect)

    def used_bytes(self, connection: Connection, exactly: bool) -> int:
        """Rows times their mean size, because the server's files do not shrink when rows go."""
        total = 0.0
        for table in metadata.sorted_tables:
            sizes = (func.coalesce(func.pg_column_size(column), 0) for column in table.c)
            sample = select(sum(sizes, literal(_ROW_OVERHEAD)).label("size"))
            rows = (sample if table is blobs else sample.limit(_SAMPLED_ROWS)).subquery()
            count, mean = connection.execute(select(func.count(), func.avg(rows.c.size))).one()
            if count == _SAMPLED_ROWS and exactly:
                count = connection.execute(select(func.count()).select_from(table)).scalar_one()
            elif count == _SAMPLED_ROWS:
                count = max(count, connection.scalar(_LIVE_ROWS, {"name": table.name}))
            total += count * float(mean or 0)
        return int(total)

    def release_free_space(self, erase: bool) -> None:
        """Autovacuum sees to space. Erasing only hastens that."""
        if erase:
            with self._connect() as connection:
                connection.autocommit = True
                connection.execute(f"VACUUM {', '.join(metadata.tables)}")
