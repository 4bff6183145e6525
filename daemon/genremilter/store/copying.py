"""Copy one store over another, whatever their databases, a few rows at a time."""

from collections.abc import Mapping

from sqlalchemy import ColumnElement, Connection, Table, exists, false, select

from genremilter.store.database import Database
from genremilter.store.log import change_history
from genremilter.store.schema import blobs, metadata, state

_ROWS_AT_ONCE = 100  # A row can hold a message.

Spared = Mapping[Table, ColumnElement[bool]]
"""Rows that are neither deleted nor copied, so that the target keeps its own."""


def copy_store(source: Database, target: Database) -> None:
    """From one consistent read into one transaction, which replaces all that the target held."""
    with target.writing(slowly=True) as writer, source.reading() as reader:
        copy_tables(reader, target, writer, {})


def is_unused(connection: Connection) -> bool:
    tables = (table for table in metadata.sorted_tables if table not in (state, blobs))
    return not any(connection.scalar(select(exists(table.select()))) for table in tables)


def copy_tables(reader: Connection, target: Database, writer: Connection, spared: Spared) -> None:
    """The same, for a caller who has more to do in the target's transaction."""
    for table in reversed(metadata.sorted_tables):
        writer.execute(table.delete().where(~spared.get(table, false())))
    for table in metadata.sorted_tables:
        wanted = select(table).where(~spared.get(table, false()))
        rows = reader.execute(wanted.execution_options(yield_per=_ROWS_AT_ONCE))
        for batch in rows.partitions(_ROWS_AT_ONCE):
            target.insert(writer, table, batch)
    change_history(writer)  # No model of the target's may go on learning from this log.
