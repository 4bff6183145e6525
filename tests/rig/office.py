"""Scans and folder events, put straight into a store or its spool."""

import os
import time
from collections import Counter

from sqlalchemy import select

from genremilter.features.regions import FEATURE_VERSION, extract_regions
from genremilter.feedback.events import Cause, FolderEvent
from genremilter.feedback.intake import PLUGIN, Intake
from genremilter.feedback.silence import count_silence
from genremilter.feedback.spool import SpoolReader
from genremilter.message.reading import read_message
from genremilter.settings import Settings
from genremilter.store.database import Database
from genremilter.store.records import Scan, new_scan_id, pack
from genremilter.store.scans import add_scans
from genremilter.store.schema import evidence

BOB = "bob@example.org"
HOUR = 60 * 60


class Office:
    """A store, and a clock that starts two days ago and ticks with each scan and event."""

    def __init__(self, folder, store=""):
        users = {"robert@example.org": BOB, "bob": BOB}
        self.settings = Settings(state_dir=folder, store=store, spool=folder / "spool", users=users)
        self.database = Database(self.settings.store_url)
        self.intake = Intake(self.settings, self.database)
        self.now = time.time() - 48 * HOUR
        self.counts = Counter()

    def scanned(self, raw, action="pass", to=BOB):
        """The message as it is delivered."""
        self.now += 1
        message, scan_id = read_message(raw), new_scan_id()
        regions = pack(extract_regions(message) | {"envelope": "as-scanned"})
        known = (message.digest(), to, "personal", 0, action, pack({}), FEATURE_VERSION, regions)
        add_scans(self.database, [Scan(scan_id, self.now, "Q1", *known)])
        flag = "NO" if action == "pass" else "YES"
        return f"X-Spam-Flag: {flag}\nX-Genremilter-Id: {scan_id}\n".encode() + raw

    def event(self, cause, folder, raw, flags="", **fields):
        self.now += 1
        event = FolderEvent(PLUGIN, BOB, self.now, cause, folder, raw)
        event = event._replace(flags=frozenset(flags.split()), **fields)
        self.intake.take([event])
        return event

    def move(self, raw, origin, folder, **fields):
        return self.event(Cause.MOVED, folder, raw, origin=origin, **fields)

    def evidence(self):
        with self.database.reading() as connection:
            return connection.execute(select(evidence).order_by(evidence.c.position)).all()

    def said(self):
        return [(row.kind, row.spam) for row in self.evidence()]

    def silence(self):
        count_silence(self.settings, self.database)
        return [row.spam for row in self.evidence() if row.kind == "silence"]

    def count(self, name, amount):
        self.counts[name] += amount

    def reader(self):
        return SpoolReader(self.settings, self.intake, self.count)

    def spool(self, name, raw, folder="Junk", origin="INBOX"):
        """All have the same time, as if they fell in one tick."""
        file = self.settings.spool / "events" / name
        fields = ("genremilter-1", BOB, "COPY", folder, "", origin, "", "", "")
        file.write_bytes("".join(f"{field}\0" for field in fields).encode() + raw)
        os.utime(file, (self.now, self.now))
        return file
