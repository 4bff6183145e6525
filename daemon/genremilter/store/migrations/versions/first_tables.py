"""Create the store."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _key(**types: Any) -> list[sa.Column[Any]]:
    return [
        sa.Column(name, kind, primary_key=True, autoincrement=False) for name, kind in types.items()
    ]


def upgrade() -> None:
    text, binary, big, real = sa.Text, sa.LargeBinary, sa.BigInteger, sa.Double
    state = op.create_table(
        "state", *_required(history=text, last_position=big, mixed_through=big, base_through=big)
    )
    counters = dict.fromkeys(("last_position", "mixed_through", "base_through"), 0)
    op.bulk_insert(state, [{"history": secrets.token_hex(8), **counters}])
    op.create_table("blobs", *_key(name=text), *_required(data=binary))
    op.create_table(
        "scans",
        *_key(id=text),
        *_required(time=real, queue_id=text, fingerprint=binary, recipients=text, genre=text),
        *_required(score=real, action=text, member_scores=binary),
        *_required(feature_version=sa.Integer, regions=binary),
    )
    op.create_index("scans_by_time", "scans", ["time"])
    op.create_table(
        "evidence",
        *_key(position=big),
        sa.Column("replaces", big),
        *_required(time=real, digest=binary, user=text, source=text, kind=text, genre=text),
        *_required(context=text, spam=sa.Boolean),
        sa.Column("scan_id", text),
        *_required(feature_version=sa.Integer, regions=binary, message=binary),
    )
    op.create_index("evidence_by_time", "evidence", ["time"])
    op.create_table(
        "judgements", *_key(digest=binary, user=text), *_required(spam=sa.Boolean, position=big)
    )
    op.create_table(
        "samples",
        *_key(position=big),
        *_required(time=real, digest=binary, user=text, spam=sa.Boolean, message=binary),
    )
    op.create_table(
        "genre_labels", *_key(digest=binary), *_required(time=real, genre=text, regions=binary)
    )
    op.create_table(
        "placements",
        *_key(user=text, digest=binary),
        *_required(time=real, source=text, junk=sa.Boolean),
        sa.Column("scan_id", text),
    )
    op.create_index("placements_by_time", "placements", ["time"])
    op.create_index("placements_by_scan", "placements", ["scan_id"])
    op.create_table(
        "mail_users",
        *_key(user=text),
        *(sa.Column(name, real) for name in ("first_move", "plugin_since")),
        *_required(last_active=real, import_start=real, imported=sa.Integer),
    )
    op.create_table("tallies", *_key(source=text, kind=text, genre=text), *_required(total=big))
