"""What users' moves and silence do to their own layers, their weight and the tribunals."""

import random
import time
from contextlib import closing
from zlib import crc32

import pytest
from sqlalchemy import func, select

from genremilter.features.envelope import Envelope
from genremilter.features.regions import extract_regions
from genremilter.feedback.events import Cause, Folder
from genremilter.feedback.labels import evidence_from
from genremilter.feedback.recording import record
from genremilter.message.reading import read_message
from genremilter.model.arrays import Arrays
from genremilter.model.lessons import Context, Example, Observation, Witness
from genremilter.model.router import GENRES
from genremilter.personal.card_file import CardReader
from genremilter.personal.card_writer import CardWriter
from genremilter.personal.layer import Case
from genremilter.personal.noting import sighting
from genremilter.personal.sender import key_of, sender_of
from genremilter.personal.tribunal import tribunal_estimates
from genremilter.scoring import Model, shipped_router
from genremilter.server.origin import parse_client
from genremilter.store import schema
from genremilter.store.notes import add_notes
from genremilter.store.records import DAY
from rig import mail
from rig.office import BOB, Office
from rig.people import HOME, harmless, near_copy

POSTED = "List-Post: <mailto:birds@lists.example>\n"


@pytest.fixture
def office(tmp_path, store):
    office = Office(tmp_path, store)
    yield office
    office.database.close()


def regions_of(raw):
    return extract_regions(read_message(raw), Envelope(parse_client(HOME)))


def say(office, words, kind="move", genre="newsletter"):
    """Each is a user, a message and whether it is spam."""
    encoder = Model(shipped_router(), Arrays()).encoder
    items = (
        evidence_from(read_message(raw), raw, spam, user, office.settings, encoder)
        for user, raw, spam in words
    )
    with office.database.writing() as connection:
        record(connection, (item._replace(kind=kind, genre=genre) for item in items))


def leaning(office, raw, score=-8.0, days=0, genre="listserv"):
    with closing(CardWriter(office.settings.state_dir, office.database)) as cards:
        cards.catch_up()
    case = Case(
        regions_of(raw),
        Example(GENRES.index(genre), {}),
        CardReader(office.settings.state_dir),
        time.time() + days * DAY,
    )
    return case.leaning(key_of(BOB), score)


def test_list_is_unwanted_after_three_reports_and_wanted_after_one_rescue(office):
    posts = [harmless(f"poster{n}@example.net", n, POSTED) for n in range(5)]
    say(office, [(BOB, post, True) for post in posts[:2]])
    assert leaning(office, posts[4]).score < 4.6
    say(office, [(BOB, posts[2], True)])
    assert leaning(office, posts[4]).score > 4.7
    assert leaning(office, harmless("poster0@example.net", 9)).reason == ""
    say(office, [(BOB, posts[3], False)])
    assert leaning(office, posts[4]).score < 0


def test_spam_reported_among_kept_posts_does_not_block_the_list(office):
    for number in range(60):
        spam = number % 6 == 5
        post = harmless(f"poster{number}@example.net", number, POSTED)
        say(office, [(BOB, post, spam)], "move" if spam else "silence")
    with office.database.writing() as connection:
        add_notes(connection, [sighting(sender_of(regions_of(post)), b"", time.time())])
    assert leaning(office, harmless("poster@example.net", 99, POSTED), score=3).score < 3
    assert leaning(office, harmless("poster@example.net", 99, POSTED), 3, genre="scam").score == 3
    assert leaning(office, near_copy(post, 1), score=3).reason == "copy-of-report"


@pytest.mark.parametrize(
    ("genre", "header", "unwanted"),
    [("scam", "", False), ("listserv", "", False), ("listserv", "In-Reply-To: <a@b>\n", True)],
)
def test_only_reports_of_its_own_kind_of_mail_count_against_a_list(office, genre, header, unwanted):
    posts = [harmless(f"poster{n}@example.net", n, POSTED + header) for n in range(7)]
    say(office, [(BOB, post, True) for post in posts[:6]], genre=genre)
    assert (leaning(office, posts[6]).score > 4.6) == unwanted


def test_entries_expire(office):
    missed = harmless("one@campaign.example", 1)
    say(office, [(BOB, missed, True)])
    assert [leaning(office, missed, days=days).reason for days in (89, 91)] == [
        "copy-of-report",
        "",
    ]


def test_blank_messages_are_copies_only_from_one_sender(office):
    say(office, [(BOB, b"From: one@example.net\nSubject: hi\n\nhi\n", True)])
    assert leaning(office, b"From: one@example.net\nSubject: ho\n\nho\n").reason == "copy-of-report"
    assert leaning(office, b"From: two@example.net\nSubject: hi\n\nhi\n").reason == ""


def test_folder_move_reaches_the_layer(office):
    missed = harmless("one@campaign.example", 1)
    office.move(office.scanned(missed), Folder.INBOX, Folder.JUNK)
    assert leaning(office, near_copy(missed, 1)).reason == "copy-of-report"


@pytest.mark.parametrize("change", [{"trial": True}, {"overruled": "copy-of-report"}])
def test_silence_on_what_the_shared_model_did_not_file_is_no_evidence(office, change):
    office.move(office.scanned(mail.sample("spam", 1)), Folder.INBOX, Folder.JUNK)
    office.scanned(mail.sample("spam", 2), "tag")
    with office.database.writing() as connection:
        connection.execute(schema.scans.update().filter_by(action="tag").values(**change))
    office.scanned(mail.sample("ham", 3))
    office.event(Cause.FLAGGED, Folder.INBOX, mail.sample("ham", 4), "\\flagged")
    assert office.silence() == [False]


def estimates(office):
    with office.database.reading() as connection:
        return tribunal_estimates(connection)


def test_tribunals_recover_the_rate_at_which_users_err(office):
    chance, users = random.Random(1), [f"user{n}" for n in range(4)]
    votes = [
        (user, mail.sample("ham", n), chance.random() < 0.1) for n in range(300) for user in users
    ]
    say(office, votes[:80])
    assert estimates(office) == []
    say(office, [vote for vote in votes[80:] if vote[2]])
    say(office, [vote for vote in votes[80:] if not vote[2]], "silence")
    ((genre, label, tribunals, rate),) = estimates(office)
    assert (genre, label) == ("newsletter", "ham") and tribunals > 290
    assert rate == pytest.approx(0.1, abs=0.02)


def test_nothing_is_exported_where_users_agree_less_than_coins(office):
    say(office, [(f"user{u}", mail.sample("ham", n), u == 0) for n in range(60) for u in range(3)])
    with office.database.reading() as connection:
        assert connection.scalar(select(func.count()).select_from(schema.notes)) == 180
    assert estimates(office) == []


class Shared:
    """A trained model in memory."""

    def __init__(self):
        self.model = Model(shipped_router(), Arrays())
        self.ensemble = self.model.ensemble
        for number in range(200):
            for label in ("ham", "spam"):
                observation = Observation(Context.ADMIN, label == "spam")
                self.ensemble.learn(self.example(mail.sample(label, number)), observation)

    def example(self, raw):
        return self.model.encoder.encode(extract_regions(read_message(raw)))

    def hear(self, user, raw, spam, day=1, correction=False):
        witness = Witness(user, crc32(raw) + 1, day)
        self.ensemble.learn(
            self.example(raw), Observation(Context.LABEL, spam, correction, witness)
        )

    def score(self, raw):
        return self.ensemble.score(self.example(raw))


def test_hostile_user_loses_weight_and_an_ordinary_one_keeps_it():
    shared, chance = Shared(), random.Random(1)
    for number in range(1000, 1400):
        label = chance.choice(["ham", "spam"])
        shared.hear(1, mail.sample(label, number), label != "spam", day=number)
        slips = chance.random() < 0.1
        shared.hear(2, mail.sample(label, number + 1000), (label == "spam") != slips, day=number)
    assert shared.ensemble.reliability.weight(1) < 0.05
    assert shared.ensemble.reliability.weight(2) == 1
    assert (
        shared.score(mail.sample("ham", 5000)) < -3 < 4.7 < shared.score(mail.sample("spam", 5000))
    )
    assert shared.ensemble.noise.overall()[0] < 0.2


def test_agreeing_with_others_against_the_model_costs_no_weight():
    shared = Shared()
    for number in range(12):
        newsletter = harmless("news@example.net", number)
        for user in range(10, 14):
            shared.hear(user + 10 * number, newsletter, True)
        shared.hear(1, newsletter, True)
        shared.hear(2, mail.sample("ham", 1000 + number), True)
    assert shared.ensemble.reliability.weight(1) == 1 > 0.6 > shared.ensemble.reliability.weight(2)


def test_one_user_changes_only_so_much_in_a_day():
    shared = Shared()
    unknown = [f"From: a{n}@b{n}.example\n\nzq{n}x wv{n}k\n".encode() for n in range(400)]
    for raw in unknown[:-1]:
        shared.hear(
            1, raw, shared.score(raw) > 0 if abs(shared.score(raw)) > 1 else crc32(raw) % 2 == 0
        )
    before = shared.score(unknown[-1])
    shared.hear(1, unknown[-1], True)
    assert shared.score(unknown[-1]) == before
    shared.hear(1, unknown[-1], True, day=2)
    assert shared.score(unknown[-1]) > before


def test_run_of_spam_reports_stops_teaching_until_ham_comes_too():
    shared, probe = Shared(), mail.sample("spam", 5000)
    scores = []
    for number in range(1000, 1030):
        shared.hear(1, mail.sample("spam", number), True)
        scores.append(shared.score(probe))
    assert len(set(scores)) == 20
    shared.hear(1, mail.sample("ham", 1000), False)
    before = shared.score(probe)
    shared.hear(1, mail.sample("spam", 1030), True)
    assert shared.score(probe) > before
