"""Whether cost grows with messages, users or hosts: python benchmarks/growth.py [SECTION...]

The sections on PostgreSQL need root and Debian's postgresql. Run nothing beside it.
"""

import os
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from corpora import ARRIVAL, print_table, write_index

from costs import HEADING, compare, family, memory_megabytes, row, seconds, through_milter
from genremilter.features.envelope import Envelope
from genremilter.features.regions import FEATURE_VERSION, extract_regions
from genremilter.feedback.events import Cause, Folder, FolderEvent
from genremilter.feedback.intake import PLUGIN
from genremilter.feedback.silence import count_silence
from genremilter.message.mailboxes import read_file
from genremilter.message.reading import read_message
from genremilter.model.decision import Action
from genremilter.personal.card_writer import CardWriter
from genremilter.personal.noting import correspondents, note_of, sighting
from genremilter.personal.overruling import Overruler
from genremilter.personal.sender import key_of, sender_of
from genremilter.replay.index import read_index
from genremilter.scoring import CurrentModel, Verdict
from genremilter.server.origin import parse_client
from genremilter.settings import load_settings
from genremilter.store.database import Database
from genremilter.store.notes import add_notes
from genremilter.store.records import DAY, Evidence, Scan, new_scan_id, pack
from genremilter.store.scans import add_scans
from rig.office import BOB, Office
from rig.people import junk, send
from rig.postgresql import PostgreSQL, sql
from rig.product import Daemon, Site, wait_for

ENTRIES = read_index(ARRIVAL)
USERS, REPORTS, CORRESPONDENTS = 10_000, 30, 50


def regions_of(entries):
    envelope = Envelope(parse_client("192.0.2.1"))
    return [extract_regions(read_message(read_file(entry.path)), envelope) for entry in entries]


def messages(site):
    """The store reaches its size cap on the way, so retention is at work in the last run."""
    site.configure("store_megabytes = 1000")
    with Daemon(site) as daemon:

        def run(count):
            figures = through_milter(daemon.milter, [daemon.process.pid], ARRIVAL, "-n", count)
            return figures[0], memory_megabytes(family(daemon.process.pid))

        run(20_000)
        early = run(30_000)
        run(390_000)
        late = run(60_000)
        assert daemon.metric("verdicts_total") == 500_000
    for place, (name, unit) in enumerate((("CPU a message", "ms"), ("Memory (PSS)", "MB"))):
        yield row(
            f"{name} after 500,000 messages; after 50,000", [(late[place], early[place])], unit
        )


def _give_users_notes(settings):
    chance, now = random.Random(1), time.time()
    said = ("command", "report", "none", "label", True, None, FEATURE_VERSION)
    reports = [
        note_of(Evidence(now, os.urandom(16), "someone", *said, pack(regions), b""))
        for regions in regions_of(entry for entry in ENTRIES[::2] if entry.spam)
    ]
    hams = regions_of(entry for entry in ENTRIES[::2] if not entry.spam)
    seen = (sighting(sender_of(regions), b"", now - 7 * DAY) for regions in hams)
    with closing(Database(settings.store_url)) as database:
        with database.writing() as connection:
            add_notes(connection, [*filter(None, seen)])
        for user in (f"user{number}@example.org" for number in range(USERS)):
            notes = [note._replace(owner=key_of(user)) for note in chance.sample(reports, REPORTS)]
            friends = (f"friend{chance.random()}@example.net" for _ in range(CORRESPONDENTS))
            with database.writing() as connection:
                add_notes(connection, notes + correspondents(user, friends, now))
        with closing(CardWriter(settings.state_dir, database)) as cards:
            cards.catch_up()


def users(site):
    """Each has reported 30 spams and written to 50 people, and each message is for another.

    The site saw the corpus's other half a week ago. At worst, all mail is passed and unknown.
    """
    settings, chance = load_settings(site.config), random.Random(2)
    sample, model = ENTRIES[1::2], CurrentModel(settings.state_dir).get()
    encoded = [(regions, model.encoder.encode(regions)) for regions in regions_of(sample)]
    usual = [
        (model.judge(example, settings.policy)[0], regions, example) for regions, example in encoded
    ]
    passed, stranger = Verdict(Action.PASS, 0, "none", ""), {"envelope": "network:198.51.100"}
    worst = [(passed, regions | stranger, example) for regions, example in encoded]

    def microseconds(overruler, cases):
        now = time.time()
        to = [Envelope(recipients=(f"user{chance.randrange(USERS)}@example.org",)) for _ in cases]
        started = time.process_time()
        for case, envelope in zip(cases, to, strict=True):
            overruler.overrule(*case, envelope, now)
        return [1e6 * (time.process_time() - started) / len(cases)]

    def memory():
        with Daemon(site) as daemon:
            for number in range(USERS):
                raw = read_file(sample[number % len(sample)].path)
                send(daemon, raw, to=[f"user{number}@example.org"], client="198.51.100.1")
            return memory_megabytes(family(daemon.process.pid))

    unused = Site(site.folder / "unused")
    unused.run("rebuild")
    memory_with_none = memory()
    _give_users_notes(settings)
    many, none = Overruler(settings), Overruler(load_settings(unused.config))
    for name, cases in (("The layers' time a message", usual), ("The same, at worst", worst)):
        units = {f"{name}, 10,000 users; none": "µs"}
        yield from compare(
            units, partial(microseconds, many, cases), partial(microseconds, none, cases), 9
        )
    yield row("Memory (PSS), 10,000 users; none", [(memory(), memory_with_none)], "MB")
    yield (
        "Their cards on disk",
        f"{(site.state / 'cards.sqlite').stat().st_size / 1e6:.0f} MB",
        "",
        "",
    )


def _store_scans(url, regions):
    with closing(Database(url)) as database:
        for start in range(0, 30_000, 250):
            known = ("Q1", bytes(16), "bob@example.org", "none", 0.0, "pass", bytes(100), 1)
            packed = (regions[number % len(regions)] for number in range(start, start + 250))
            add_scans(database, [Scan(new_scan_id(), time.time(), *known, each) for each in packed])


def postgresql(site):
    index = write_index(site.folder / "index", ENTRIES[1::2] * 2)
    with PostgreSQL("fsync=on") as server:
        url, shared = server.new_database(), Site(site.folder / "shared")
        site.run("move", url)
        shared.configure(f'store = "{url}"')
        shared.run("status")

        def scans(site, *others):
            with Daemon(site) as daemon:
                through_milter(daemon.milter, [], index, "-n", 1000)
                return through_milter(daemon.milter, [daemon.process.pid, *others], index)

        for name, others in (("", ()), (", with the server's", (server.process.pid,))):
            units = {f"CPU a message on PostgreSQL{name}; on SQLite": "ms"}
            yield from compare(units, partial(scans, shared, *others), partial(scans, site), 5)
        regions = [*map(pack, regions_of(ENTRIES))]
        with ProcessPoolExecutor(2) as pool:
            taken = seconds(lambda: [*pool.map(_store_scans, [url] * 2, [regions] * 2)])
        yield "Scans a second, two writers", f"{60_000 / taken:.0f}", "", ""
        ((size,),) = sql(url, "SELECT pg_total_relation_size('scans') / count(*) FROM scans")
        yield "Bytes a scan, with indexes", size, "", ""


def evidence(site):
    """How fast one host gets evidence into PostgreSQL, where writers take turns."""
    raws = [read_file(entry.path) for entry in ENTRIES[1::2]]
    with PostgreSQL("fsync=on") as server:
        office = Office(site.state, server.new_database())
        office.move(office.scanned(raws[0]), Folder.INBOX, Folder.JUNK)
        delivered = [office.scanned(raw) for raw in raws[1:]]
        moves = [
            FolderEvent(PLUGIN, BOB, office.now, Cause.MOVED, Folder.JUNK, raw, Folder.INBOX)
            for raw in delivered[:500]
        ]
        yield "Moves a second", f"{500 / seconds(partial(office.intake.take, moves)):.0f}", "", ""
        office.event(Cause.FLAGGED, Folder.INBOX, raws[0], "\\flagged")
        taken = seconds(partial(count_silence, office.settings, office.database))
        yield "Silences a second", f"{len(office.silence()) / taken:.0f}", "", ""
        office.database.close()


def agreement(site):
    """From the last of 60 concurrent moves on three hosts, until all have learned and agree."""
    spam = [read_file(entry.path) for entry in ENTRIES[1::2] if entry.spam]
    with PostgreSQL("fsync=on") as server, ExitStack() as stack:
        url, hosts = server.new_database(), [Site(site.folder / name) for name in "abc"]
        site.run("move", url)
        for host in hosts:
            host.configure(f'store = "{url}"\nspool = "spool"')
            host.run("status")
        daemons = [stack.enter_context(Daemon(host)) for host in hosts]

        def agree(moves):
            if sql(url, "SELECT count(*) FROM evidence WHERE kind = 'move'") != [(moves,)]:
                return False
            lags = (daemon.metric("learner_lag_evidence") for daemon in daemons)
            return not any(lags) and len({send(daemon, spam[0]).score for daemon in daemons}) == 1

        times = []
        for start in range(0, 300, 60):
            for number in range(start, start + 60):
                junk(hosts[number % 3], spam[number], f"user{number % 30}")
            times.append(seconds(partial(wait_for, partial(agree, start + 60))))
    yield "Three hosts agree after, slowest of 5", f"{max(times):.1f} s", "", ""


SECTIONS = {each.__name__: each for each in (users, postgresql, evidence, agreement, messages)}


def rows(names):
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            site = Site(Path(scratch))
            site.run("train", "--index", ARRIVAL)
            yield from SECTIONS[name](site)


if __name__ == "__main__":
    print_table(HEADING, rows(sys.argv[1:] or SECTIONS))
