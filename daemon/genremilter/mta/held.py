"""A message that waits in an MTA's queue until somebody releases it."""

from typing import NamedTuple


class Held(NamedTuple):
    queue_id: str
    time: float
    sender: str
    header: bytes
    reason: str | None
    """None if the MTA does not record why it holds a message."""
