"""Add the notes of the personal layers, and say in each scan who had the last word."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    text, binary, real, switch = sa.Text, sa.LargeBinary, sa.Double, sa.Boolean
    op.add_column(
        "state", sa.Column("last_note", sa.BigInteger, nullable=False, server_default="0")
    )
    op.add_column("scans", sa.Column("overruled", text, nullable=False, server_default=""))
    op.add_column("scans", sa.Column("trial", switch, nullable=False, server_default=sa.false()))
    columns = {
        "kind": text,
        "time": real,
        "expires": real,
        "is_list": switch,
        "signed": switch,
        "network": text,
        "digest": binary,
        "genre": text,
        "threaded": switch,
        "sketch": binary,
        "serial": sa.BigInteger,
    }
    op.create_table(
        "notes",
        *(sa.Column(name, binary, primary_key=True) for name in ("owner", "sender", "key")),
        *(sa.Column(name, kind, nullable=False) for name, kind in columns.items()),
    )
    op.create_index("notes_by_serial", "notes", ["serial"])
    op.create_index("notes_by_expiry", "notes", ["expires"])
    if (
        op.get_context().dialect.name == "postgresql"
    ):  # Compressing a scan costs more than scoring it.
        op.execute("ALTER TABLE scans SET (toast_tuple_target = 8160)")
    # The model file has no room for users' reliability, so have it rebuilt.
    op.execute(
        sa.table("state", sa.column("history")).update().values(history=secrets.token_hex(8))
    )
