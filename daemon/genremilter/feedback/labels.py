"""Evidence from a label on a message's own bytes: an administrator's, or a user's report."""

import time

from sqlalchemy import Connection

from genremilter.features.regions import FEATURE_VERSION, extract_regions
from genremilter.message.reading import read_message
from genremilter.model.lessons import Context
from genremilter.scoring import Encoder
from genremilter.settings import Settings
from genremilter.store.records import ADMIN, KEPT_MESSAGE_BYTES, Evidence, pack
from genremilter.store.scans import find_scan


def labelled(
    raw: bytes, spam: bool, user: str, settings: Settings, encoder: Encoder
) -> Evidence | None:
    """None if the bytes are not mail. The scan id is only what the message claims."""
    message = read_message(raw)
    if not message.fields:
        return None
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


def with_scan(connection: Connection, evidence: Evidence) -> Evidence:
    """Learn from the message as it was scored, envelope included, if its scan is still here."""
    if evidence.scan_id is None:
        return evidence
    scan = find_scan(connection, evidence.scan_id, evidence.digest)
    if scan is None or scan.feature_version != FEATURE_VERSION:
        return evidence._replace(scan_id=None)
    return evidence._replace(regions=scan.regions, genre=scan.genre)
