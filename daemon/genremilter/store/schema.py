"""The tables. Each change needs a revision in migrations/versions; a test compares the two."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)

REVISION = "2"

metadata = MetaData()

# One row.
state = Table(
    "state",
    metadata,
    Column("history", Text, nullable=False),
    Column("last_position", BigInteger, nullable=False),
    Column("mixed_through", BigInteger, nullable=False),
    Column("base_through", BigInteger, nullable=False),
    Column("last_note", BigInteger, nullable=False, server_default="0"),
)

# The base snapshot, the site's own router, and how far each source of feedback has come.
blobs = Table(
    "blobs",
    metadata,
    Column("name", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

scans = Table(
    "scans",
    metadata,
    Column("id", Text, primary_key=True),
    Column("time", Double, nullable=False),
    Column("queue_id", Text, nullable=False),
    Column("fingerprint", LargeBinary, nullable=False),
    Column("recipients", Text, nullable=False),
    Column("genre", Text, nullable=False),
    Column("score", Double, nullable=False),
    Column("action", Text, nullable=False),
    Column("member_scores", LargeBinary, nullable=False),
    Column("feature_version", Integer, nullable=False),
    Column("regions", LargeBinary, nullable=False),
    Column("overruled", Text, nullable=False, server_default=""),
    Column("trial", Boolean, nullable=False, server_default=false()),
    Index("scans_by_time", "time"),
)

# The log: what has been observed since the base snapshot.
evidence = Table(
    "evidence",
    metadata,
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("replaces", BigInteger),
    Column("time", Double, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("user", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("genre", Text, nullable=False),
    Column("context", Text, nullable=False),
    Column("spam", Boolean, nullable=False),
    Column("scan_id", Text),
    Column("feature_version", Integer, nullable=False),
    Column("regions", LargeBinary, nullable=False),
    Column("message", LargeBinary, nullable=False),
    Index("evidence_by_time", "time"),
)

# Each person's last word on each message. It holds no text, and outlives retention.
judgements = Table(
    "judgements",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("user", Text, primary_key=True),
    Column("spam", Boolean, nullable=False),
    Column("position", BigInteger, nullable=False),
)

# The lasting sample of evidence that has left the log, from which new features are trained.
samples = Table(
    "samples",
    metadata,
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("time", Double, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("user", Text, nullable=False),
    Column("spam", Boolean, nullable=False),
    Column("message", LargeBinary, nullable=False),
)

# What the personal layers are made from. Addresses are hashed, and there is no text.
notes = Table(
    "notes",
    metadata,
    Column("owner", LargeBinary, primary_key=True),
    Column("sender", LargeBinary, primary_key=True),
    Column("key", LargeBinary, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("expires", Double, nullable=False),
    Column("is_list", Boolean, nullable=False),
    Column("signed", Boolean, nullable=False),
    Column("network", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("genre", Text, nullable=False),
    Column("threaded", Boolean, nullable=False),
    Column("sketch", LargeBinary, nullable=False),
    Column("serial", BigInteger, nullable=False),
    Index("notes_by_serial", "serial"),
    Index("notes_by_expiry", "expires"),
)

placements = Table(
    "placements",
    metadata,
    Column("user", Text, primary_key=True),
    Column("digest", LargeBinary, primary_key=True),
    Column("time", Double, nullable=False),
    Column("source", Text, nullable=False),
    Column("junk", Boolean, nullable=False),
    Column("scan_id", Text),
    Index("placements_by_time", "time"),
    Index("placements_by_scan", "scan_id"),
)

mail_users = Table(
    "mail_users",
    metadata,
    Column("user", Text, primary_key=True),
    Column("first_move", Double),
    Column("last_active", Double, nullable=False),
    Column("plugin_since", Double),
    Column("import_start", Double, nullable=False),
    Column("imported", Integer, nullable=False),
)

genre_labels = Table(
    "genre_labels",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("time", Double, nullable=False),
    Column("genre", Text, nullable=False),
    Column("regions", LargeBinary, nullable=False),
)

# How much evidence has ever been taken, for the metrics.
tallies = Table(
    "tallies",
    metadata,
    Column("source", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("genre", Text, primary_key=True),
    Column("total", BigInteger, nullable=False),
)
