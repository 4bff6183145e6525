"""When a message arrived."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path

from genremilter.message.headers import first
from genremilter.message.reading import Message

_MAILDIR_NAME = re.compile(r"(\d{9,10})\.")
_PLAUSIBLE_YEARS = range(1980, 2100)


def arrival(name: str, message: Message) -> tuple[datetime, str] | None:
    """The time, and what gave it. The sender's Date comes last, because spam lies about it."""
    times = ((time, source) for time, source in _times(Path(name), message) if time)
    return next((each for each in times if each[0].year in _PLAUSIBLE_YEARS), None)


def _times(path: Path, message: Message) -> Iterator[tuple[datetime | None, str]]:
    for received in message.raw_fields.get(b"received", ()):
        yield _parse(received.rpartition(b";")[2]), "Received"
    if path.parent.name in ("cur", "new") and (stamp := _MAILDIR_NAME.match(path.name)):
        yield datetime.fromtimestamp(int(stamp[1]), UTC), "Maildir name"
    yield _parse(first(message.raw_fields, b"date")), "Date"


def _parse(value: bytes) -> datetime | None:
    try:
        time = parsedate_to_datetime(value.decode("latin-1"))
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
