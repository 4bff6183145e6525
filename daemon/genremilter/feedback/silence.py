"""Mail that was left alone is evidence too, but only from a user who would have moved it."""

import time

from sqlalchemy import Connection

from genremilter.feedback.intake import PLUGIN
from genremilter.feedback.recording import record
from genremilter.feedback.spool_folder import SpoolFolder
from genremilter.model.decision import Action
from genremilter.model.lessons import Context
from genremilter.settings import Settings
from genremilter.store import blobs, placements
from genremilter.store.database import Database
from genremilter.store.placements import Placement
from genremilter.store.records import Evidence, Scan
from genremilter.store.scans import scans_between

_CURSOR = "cursor silence"
_AT_ONCE = 500
_DELIVERED = (Action.PASS, Action.TAG)
_BACKLOG_SECONDS = 5


def count_silence(settings: Settings, database: Database) -> None:
    now, wait = time.time(), settings.silence_hours * 60 * 60
    if settings.spool and SpoolFolder(settings.spool).has_events_before(now - _BACKLOG_SECONDS):
        return  # They may say that mail was not left alone while the daemon was down.
    more = True
    while more:
        with database.writing() as connection:
            more = _place_plugin_users_mail(connection, settings, now - wait)
            waited = placements.left_alone(connection, now, wait, _AT_ONCE)
            record(connection, [_silence(placement, scan, now) for placement, scan in waited])
            for placement, _ in waited:
                placements.save_placement(connection, placement._replace(scan_id=None))
        more |= len(waited) == _AT_ONCE


def _place_plugin_users_mail(connection: Connection, settings: Settings, before: float) -> bool:
    """The plugin hooks neither delivery nor reading, so its users' mail is known from the scans.

    Returns whether more scans are left.
    """
    users = placements.plugin_users(connection)
    if not users:
        return False
    done = float(blobs.read_blob(connection, _CURSOR) or min(users.values()))
    scans = scans_between(connection, done, before, _AT_ONCE)
    for scan in (scan for scan in scans if scan.tests_the_model):
        for user in {settings.user_of(address) for address in scan.recipients.split("\n")}:
            watched = users.get(user, before) < scan.time and scan.action in _DELIVERED
            if watched and not placements.find_placement(connection, user, scan.fingerprint):
                junk = scan.action == Action.TAG
                placement = Placement(user, scan.fingerprint, scan.time, PLUGIN, junk, scan.id)
                placements.save_placement(connection, placement)
    if scans:
        blobs.write_blob(connection, _CURSOR, repr(scans[-1].time).encode())
    return len(scans) == _AT_ONCE


def _silence(placement: Placement, scan: Scan, now: float) -> Evidence:
    return Evidence(
        time=now,
        digest=placement.digest,
        user=placement.user,
        source=placement.source,
        kind="silence",
        genre=scan.genre,
        context=Context.JUNK if placement.junk else Context.INBOX,
        spam=placement.junk,
        scan_id=scan.id,
        feature_version=scan.feature_version,
        regions=scan.regions,
        message=b"",
    )
