"""Evidence from a word on a message's own bytes."""

import time

from genremilter.features.regions import FEATURE_VERSION, extract_regions
from genremilter.message.headers import first
from genremilter.message.reading import Message
from genremilter.model.lessons import Context
from genremilter.scoring import Encoder
from genremilter.settings import Settings
from genremilter.store.records import ADMIN, KEPT_MESSAGE_BYTES, Evidence, pack


def evidence_from(
    message: Message, raw: bytes, spam: bool, user: str, settings: Settings, encoder: Encoder
) -> Evidence:
    """An administrator's label or a user's report. The scan id is only what the message claims."""
    regions = extract_regions(message, None, settings.authserv_ids)
    return Evidence(
        time=time.time(),
        digest=message.digest(),
        user=user,
        source="command",
        kind="train" if user == ADMIN else "report",
        genre=encoder.genre(regions),
        context=Context.ADMIN if user == ADMIN else Context.LABEL,
        spam=spam,
        scan_id=message.scan_id or None,
        feature_version=FEATURE_VERSION,
        regions=pack(regions),
        message=raw[:KEPT_MESSAGE_BYTES],
    )


def filed_by_us(message: Message) -> bool:
    """Whether its header says that this filter, and not an older one, flagged it."""
    return bool(message.scan_id) and first(message.raw_fields, b"x-spam-flag").upper() == b"YES"
