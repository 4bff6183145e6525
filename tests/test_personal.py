"""Each user's own layer, the lists, GTUBE and trial mode, through the daemon and the commands."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from genremilter.personal.judge import GTUBE
from rig import mail
from rig.people import (
    ANN,
    BOB,
    CAT,
    ELSEWHERE,
    HOME,
    as_delivered,
    harmless,
    is_flagged,
    near_copy,
    send,
    signed_by,
    spammy,
)
from rig.product import Daemon, Site, wait_for

SETTINGS = """
authserv_ids = ["mx.example.org"]
allow = ["Boss@Listed.example", "*@partner.example", "198.51.100.0/24", "good@bad.example"]
block = ["bad.example", "pest@partner.example", "2001:db8::/32", "198.51.100.66"]
"""


@pytest.fixture(scope="module")
def live(shared_site, tmp_path_factory):
    live = Site(tmp_path_factory.mktemp("personal"))
    live.configure(SETTINGS)
    shutil.copytree(shared_site.state, live.state)
    return live


@pytest.fixture(scope="module")
def daemon(live):
    with Daemon(live) as daemon:
        yield daemon


def stored(live, query, *values):
    with closing(sqlite3.connect(live.state / "store.sqlite")) as store:
        return store.execute(query, values).fetchall()


def deliver(live, daemon, raw, **envelope):
    """The message as it reaches the mailbox, once its scan is stored."""
    answer = send(daemon, raw, **envelope)
    scan_id = answer.added["X-Genremilter-Id"]
    wait_for(lambda: stored(live, "SELECT 1 FROM scans WHERE id = ?", scan_id))
    return as_delivered(raw, answer)


def settle(live, daemon):
    """Return once what was sent so far has reached the cards."""
    for number in range(4):  # So that both workers have passed on what they held.
        deliver(live, daemon, mail.sample("spam", number))
    with closing(sqlite3.connect(live.state / "cards.sqlite")) as cards:
        last = stored(live, "SELECT last_note FROM state")
        wait_for(lambda: cards.execute("SELECT serial FROM followed").fetchall() == last)


def report(live, label, raw, user=ANN):
    live.run("report", label, "--user", user, "-", stdin=raw)


def test_one_report_stops_near_copies_for_that_user_alone(live, daemon):
    missed = harmless("one@campaign.example", 1)
    report(live, "spam", deliver(live, daemon, missed))
    copies = [near_copy(missed, n, f"n{n}@other.example" if n % 2 else None) for n in range(20)]
    assert all(
        is_flagged(daemon, copy, to=["Ann+shop@example.org"], client=ELSEWHERE) for copy in copies
    )
    assert not any(is_flagged(daemon, copy, to=[BOB]) for copy in copies)
    assert not any(is_flagged(daemon, mail.sample("ham", 3000 + n)) for n in range(50))
    assert "reason=copy-of-report" in daemon.log()
    (own,), (shared,) = (
        live.classify("-", *user, stdin=copies[0]) for user in (["--user", ANN], [])
    )
    assert (own["verdict"], own["reason"], shared["verdict"]) == ("spam", "copy-of-report", "ham")
    assert own["probability"] > 100 / 101


def test_one_rescue_undoes_a_mistaken_report(live, daemon):
    mistaken = harmless("two@campaign.example", 2)
    report(live, "spam", deliver(live, daemon, mistaken))
    flagged = deliver(live, daemon, near_copy(mistaken, 1, "three@campaign.example"))
    assert b"X-Spam-Flag: YES" in flagged
    report(live, "ham", flagged)
    assert not is_flagged(daemon, near_copy(mistaken, 2), client=ELSEWHERE)


def test_rescue_lets_the_correspondent_through_but_not_a_forger(live, daemon):
    friend = "friend@rescued.example"
    report(live, "ham", deliver(live, daemon, spammy(friend, 1)))
    assert not is_flagged(daemon, spammy(friend, 2), client="192.0.2.200")
    assert not is_flagged(
        daemon, spammy(friend, 3, signed_by("mail.rescued.example")), client=ELSEWHERE
    )
    for forged in ("", signed_by("forger.example"), signed_by("rescued.example", "elsewhere")):
        assert is_flagged(daemon, spammy(friend, 4, forged), client=ELSEWHERE)
    assert is_flagged(daemon, spammy(f"{friend}, x@forger.example", 4))
    assert is_flagged(daemon, spammy(friend, 2), to=[BOB])


def test_reported_forgery_does_not_turn_against_the_real_sender(live, daemon):
    bank = "service@bank.example"
    notice = harmless(bank, 3)
    for number in range(4):
        report(live, "spam", deliver(live, daemon, near_copy(notice, number), client=ELSEWHERE))
    assert is_flagged(daemon, harmless(bank, 4), client=ELSEWHERE)
    assert not is_flagged(daemon, harmless(bank, 4))
    assert not is_flagged(daemon, signed_by("bank.example").encode() + notice)


def test_writing_to_someone_lets_them_through_from_where_they_were_seen(live, daemon):
    pen_pal = "pal@written.example"
    deliver(live, daemon, harmless(pen_pal, 5), to=[CAT])
    settle(live, daemon)
    deliver(live, daemon, harmless(pen_pal, 6), to=[CAT], client=ELSEWHERE)  # A forger warms up.
    assert is_flagged(daemon, spammy(pen_pal, 5))
    assert send(daemon, mail.message(), [pen_pal.upper()], ELSEWHERE, ANN, login="ann").added == {}
    wait_for(lambda: not is_flagged(daemon, spammy(pen_pal, 5)))
    assert is_flagged(daemon, spammy(pen_pal, 5), client=ELSEWHERE)
    assert is_flagged(daemon, spammy(pen_pal, 5), to=[BOB])
    assert pen_pal.encode() not in b"".join(path.read_bytes() for path in live.state.glob("cards*"))


@pytest.mark.parametrize(
    ("header", "sender", "login"),
    [("Auto-Submitted: auto-replied\n", ANN, ANN), ("", "", ANN), ("", ANN, BOB)],
    ids=["vacation", "bounce", "in another's name"],
)
def test_mail_that_the_user_did_not_write_earns_no_trust(live, daemon, header, sender, login):
    stranger = "stranger@unasked.example"
    send(daemon, mail.message(header=header), [stranger], HOME, sender, login)
    settle(live, daemon)
    assert is_flagged(daemon, spammy(stranger, 6, signed_by("unasked.example")))


def test_several_recipients_get_the_verdict_of_least_total_risk(live, daemon):
    missed = harmless("four@campaign.example", 7)
    for user in (ANN, BOB):
        report(live, "spam", missed, user)
    copy = near_copy(missed, 1)
    assert is_flagged(daemon, copy, to=[ANN, BOB])
    alone, together = (send(daemon, copy, to=to).added for to in ([CAT], [ANN, BOB, CAT]))
    assert together["X-Spam-Flag"] == "NO"
    assert together["X-Spam-Status"] == alone["X-Spam-Status"]

    friend = "friend@shared.example"
    report(live, "ham", deliver(live, daemon, spammy(friend, 7)))
    answers = [send(daemon, spammy(friend, 8), to=to) for to in ([ANN], [ANN, BOB, CAT])]
    assert answers[0].added["X-Spam-Status"] == answers[1].added["X-Spam-Status"]
    assert answers[0].added["X-Spam-Flag"] == "NO"


@pytest.mark.parametrize(
    ("raw", "client", "flagged"),
    [
        (spammy("boss@listed.example", 9, signed_by("listed.example")), HOME, False),
        (spammy("boss@listed.example", 9), HOME, True),
        (spammy("any@sales.partner.example", 9, signed_by("partner.example")), HOME, False),
        (spammy("any@notpartner.example", 9, signed_by("notpartner.example")), HOME, True),
        (spammy("any@example.net", 9), "198.51.100.7", False),
        (harmless("any@example.net", 9), "198.51.100.66", True),
        (harmless("any@example.net", 9), "2001:db8::1", True),
        (harmless("any@mail.bad.example", 9), HOME, True),
        (harmless("good@bad.example", 9, signed_by("bad.example")), HOME, False),
        (harmless("pest@partner.example", 9, signed_by("partner.example")), HOME, True),
    ],
    ids=range(10),
)
def test_lists_have_the_last_word(daemon, raw, client, flagged):
    assert is_flagged(daemon, raw, client=client) == flagged


def test_allowed_address_is_verified_by_its_known_network(live, daemon):
    deliver(live, daemon, harmless("known@partner.example", 10))
    wait_for(lambda: not is_flagged(daemon, spammy("known@partner.example", 10)))
    assert is_flagged(daemon, spammy("known@partner.example", 10), client=ELSEWHERE)
    deliver(live, daemon, harmless("made-up@partner.example", 11), client=ELSEWHERE)
    settle(live, daemon)
    assert is_flagged(daemon, spammy("made-up@partner.example", 10), client=ELSEWHERE)


def test_damaged_cards_cost_no_verdict_and_are_made_anew(trained):
    missed = harmless("five@campaign.example", 11)
    report(trained, "spam", missed)
    (trained.state / "cards.sqlite").write_bytes(b"not a database" * 1000)
    status, _, errors = trained.attempt("classify", "--user", ANN, "-", stdin=missed)
    assert status == 1 and "genremilter rebuild" in errors
    with Daemon(trained) as daemon:
        assert is_flagged(daemon, mail.sample("spam", 1000))
        wait_for(lambda: is_flagged(daemon, near_copy(missed, 1)))


def test_layers_and_lists_only_tag_but_gtube_takes_the_gravest_action(trained):
    trained.configure('reject = true\nrejected_ham_cost = 100\nblock = ["bad.example"]')
    missed = harmless("six@campaign.example", 12)
    report(trained, "spam", missed)
    with Daemon(trained) as daemon:
        for raw in (near_copy(missed, 1), harmless("any@bad.example", 13)):
            answer = send(daemon, raw)
            assert (answer.final, answer.added["X-Spam-Flag"]) == (b"c", "YES")
        assert send(daemon, mail.message(GTUBE)).final == b"y"


def test_gtube_is_flagged_by_an_untrained_model(tmp_path):
    (found,) = Site(tmp_path).classify("-", stdin=mail.message(f"A test.\n\n{GTUBE}"))
    assert (found["verdict"], found["reason"]) == ("spam", "gtube")


def test_trial_mode_touches_only_its_own_fields(trained):
    trained.configure("trial = true\nreject = true\nrejected_ham_cost = 100")
    theirs = b"X-Spam-Flag: NO\nX-Spam-Status: No\nX-Genremilter-Status: forged\n"
    with Daemon(trained) as daemon:
        answer = send(daemon, theirs + mail.sample("spam", 1000))
        own_mail = send(daemon, theirs + mail.message(), client="127.0.0.1")
    assert (answer.final, answer.quarantined) == (b"c", False)
    assert list(answer.added) == ["X-Genremilter-Status", "X-Genremilter-Id"]
    assert answer.added["X-Genremilter-Status"].startswith("Yes, score=")
    assert answer.removed == own_mail.removed == [("X-Genremilter-Status", 1)]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('allow = ["Ann <ann@example.net>"]', "is no address, domain or network"),
        ('block = ["192.0.2.300"]', "192.0.2.300"),
        ('allow = ["example.net"]\nblock = ["@Example.net"]', "in both allow and block"),
    ],
)
def test_bad_list_entry_is_named(site, text, complaint):
    site.configure(text)
    status, _, errors = site.attempt("classify", "-")
    assert status == 1 and complaint in errors
