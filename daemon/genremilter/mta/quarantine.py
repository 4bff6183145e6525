"""Tell the mail that we quarantined from what something else put on hold."""

import re
from collections.abc import Callable
from typing import NamedTuple

from genremilter.message.headers import first
from genremilter.message.reading import read_message
from genremilter.model.decision import Action
from genremilter.mta.held import Held
from genremilter.store.records import Scan

_OUR_REASON = "genremilter:"
_SCORE = re.compile(rb"\bscore=(-?\d+\.\d+)")


class Quarantined(NamedTuple):
    queue_id: str
    time: float
    score: float | None
    sender: str
    subject: str
    certain: bool
    """False if only its header speaks for it: that says flagged, and may be forged."""


def as_quarantined(held: Held, find_scan: Callable[[str], Scan | None]) -> Quarantined | None:
    message = read_message(held.header)
    fields, certain = message.raw_fields, True
    if held.reason is not None:
        ours = held.reason.startswith(_OUR_REASON)
    elif scan := find_scan(message.scan_id):
        # Behind the proxy a message is queued anew, and a field asks for it to be held.
        same = scan.queue_id == held.queue_id or b"x-genremilter-quarantine" in fields
        ours = same and scan.action == Action.QUARANTINE
    else:
        ours, certain = bool(message.scan_id) and first(fields, b"x-spam-flag") == b"YES", False
    if not ours:
        return None
    stated = _SCORE.search(first(fields, b"x-spam-status"))
    score = float(stated[1]) if stated else None
    return Quarantined(held.queue_id, held.time, score, held.sender, message.subject, certain)
