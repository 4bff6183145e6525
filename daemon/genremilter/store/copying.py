"""Copy one store over another, whatever their databases, a few rows at a time."""

from collections.abc import Mapping

from sqlalchemy import ColumnElement, Connection, Table, false, select

from genremilter.store.database import Database
from genremilter.store.log import change_history
from genremilter.store.schema import metadata

_ROWS_AT_ONCE = 100  # A row can hold a message.

Spared = Mapping[Table, ColumnElement[bool]]
"""Rows that are neither deleted nor copied, so that the target keeps its own."""


def copy_store(source: Database, target: Database) -> None:
    """From one consistent read into one transaction, which replaces all that the target held."""
    with target.writing() as writer, source.reading() as reader:
        copy_tables(reader, writer, {})


def copy_tables(reader: Connection, writer: Connection, spared: Spared) -> None:
    """The same, for a caller who has more to do in the target's transaction."""
    for table in reversed(metadata.sorted_tables):
        writer.execute(table.delete().where(~spared.get(table, false())))
    for table in metadata.sorted_tables:
        wanted = select(table).where(~spared.get(table, false()))
        rows = reader.execute(wanted.execution_options(yield_per=_ROWS_AT_ONCE))
        for batch in rows.partitions(_ROWS_AT_ONCE):
            writer.execute(table.insert(), [row._asdict() for row in batch])
    change_history(writer)  # No model of the target's may go on learning from this log.
