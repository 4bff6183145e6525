"""What holds on every route: mail goes by SMTP through a real MTA and the daemon to a sink."""

import base64
import email
import random
import re
import shutil
import smtplib
import sqlite3
from contextlib import closing, contextmanager

import pytest

from genremilter.message.reading import read_message
from rig import mail, mta
from rig.postfix import Postfix, on_the_wire
from rig.product import Daemon, Site, wait_for
from rig.sendmail import Sendmail

HAM, SPAM = mail.sample("ham", 1000), mail.sample("spam", 1000)
FORGED = (
    b"X-Spam-Flag: NO\nx-spam-flag: forged\nX-Spam-Status: No, forged\nX-SPAM-FLAG: forged\n"
    b"X-Genremilter-Id: forged\nX-Spam-Status: No,\n\tforged and folded\nX-Spam-Flag : forged\n"
)


# Sendmail cannot be told of another client, so a second address on loopback is the outside.
OUTSIDE = "127.0.0.2"
SETTINGS = 'internal_networks = ["127.0.0.1"]\nworkers = 1\n'
ROUTES = ["postfix-native", "postfix-libmilter", "sendmail-native", "sendmail-libmilter"]
ROUTES += ["postfix-proxy"]


@pytest.fixture(scope="module")
def live_site(shared_site, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("live"))
    shutil.copytree(shared_site.state, site.state)
    yield site
    shutil.rmtree(site.state)


@pytest.fixture(scope="module", params=ROUTES)
def route(request, live_site):
    name, engine = request.param.split("-")
    live_site.configure(SETTINGS)
    with {"postfix": Postfix, "sendmail": Sendmail}[name]() as server:
        if engine == "proxy":
            words = ("--proxy", "127.0.0.1:0", "--next-hop", f"127.0.0.1:{server.return_port}")
            with Daemon(live_site, *words) as daemon:
                yield server.start_with_proxy(daemon.proxy), daemon
        else:
            with Daemon(live_site, "--engine", engine) as daemon:
                yield server.start(daemon.milter), daemon


@pytest.fixture
def server(route):
    return route[0]


@pytest.fixture
def daemon(route):
    return route[1]


@contextmanager
def reloaded(daemon, settings):
    assert daemon.reload(SETTINGS + settings)
    try:
        yield
    finally:
        daemon.reload(SETTINGS)


def live_score(delivery):
    return float(re.search(r"score=(\S+)", header(delivery)["X-Spam-Status"])[1])


def stored_scan(daemon, fields):
    query = "SELECT fingerprint, regions FROM scans WHERE id = ?"
    with closing(sqlite3.connect(daemon.site.state / "store.sqlite")) as store:
        return wait_for(lambda: store.execute(query, [fields["X-Genremilter-Id"]]).fetchone())


def header(delivery):
    return email.message_from_bytes(delivery.content.partition(b"\r\n\r\n")[0])


def body(raw):
    return on_the_wire(raw).partition(b"\r\n\r\n")[2]


@pytest.mark.parametrize(("raw", "flag"), [(HAM, "NO"), (SPAM, "YES")], ids=["ham", "spam"])
def test_message_arrives_with_its_verdict(server, daemon, raw, flag):
    with server.connect(OUTSIDE) as smtp:
        delivery = server.deliver(smtp, raw)
    fields = header(delivery)
    assert fields["X-Spam-Flag"] == flag
    status = rf"{flag.title()}, score=-?[\d.]+ required=4.605 genre=[a-z]+"
    assert re.fullmatch(status, fields["X-Spam-Status"])
    assert fields["Subject"] == email.message_from_bytes(raw)["Subject"]
    assert body(delivery.content) == body(raw)
    queue_id = re.search(r"with E?SMTP id (\w+)", fields.get_all("Received")[-1])[1]
    (line,) = [line for line in daemon.log().splitlines() if queue_id in line]
    assert f"id={fields['X-Genremilter-Id']}" in line
    assert f"client={OUTSIDE}" in line


def test_forged_and_duplicate_verdicts_are_removed(server):
    with server.connect(OUTSIDE) as smtp:
        delivery = server.deliver(smtp, FORGED + SPAM)
    assert header(delivery).get_all("X-Spam-Flag") == ["YES"]
    assert b"forged" not in delivery.content


def test_several_recipients_share_one_verdict(server):
    recipients = ["bob@example.org", "cat@example.org", "dan@example.org"]
    with server.connect(OUTSIDE) as smtp:
        delivery = server.deliver(smtp, SPAM, recipients)
    assert sorted(delivery.rcpt_tos) == recipients
    assert header(delivery).get_all("X-Spam-Flag") == ["YES"]
    assert b"cat@example.org" not in delivery.content


def test_messages_on_one_connection_are_judged_apart(server):
    with server.connect(OUTSIDE) as smtp:
        seen = [header(server.deliver(smtp, raw)) for raw in (FORGED + SPAM, HAM, SPAM, HAM)]
    assert [fields.get_all("X-Spam-Flag") for fields in seen] == [["YES"], ["NO"]] * 2
    assert len({fields["X-Genremilter-Id"] for fields in seen}) == 4
    assert seen[1]["X-Spam-Status"] == seen[3]["X-Spam-Status"]


def test_aborted_messages_leave_no_trace(server, daemon):
    scored = daemon.metric("verdicts_total")
    with server.connect(OUTSIDE) as smtp:
        smtp.ehlo()
        smtp.mail("sender@example.net")
        smtp.rcpt("bob@example.org")
        assert smtp.docmd("DATA")[0] == 354
        smtp.send(on_the_wire(SPAM))
        smtp.close()
    with server.connect(OUTSIDE) as smtp:
        smtp.ehlo()
        smtp.mail("other@example.net")
        smtp.rcpt("cat@example.org")
        smtp.rset()
        delivery = server.deliver(smtp, HAM)
    assert header(delivery)["X-Spam-Flag"] == "NO"
    assert daemon.metric("verdicts_total") == scored + 1


def test_25_megabytes_arrive_whole(server):
    attachment = base64.encodebytes(random.Random(1).randbytes(19_000_000)).decode()
    raw = mail.multipart(
        "\nmeeting agenda attached",
        f"Content-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n{attachment}",
    )
    assert len(raw) > 25_000_000
    with server.connect(OUTSIDE) as smtp:
        delivery = server.deliver(smtp, raw)
    assert header(delivery)["X-Spam-Flag"] == "NO"
    assert body(delivery.content) == body(raw)


def test_helo_that_is_not_utf8(server):
    with server.connect(OUTSIDE) as smtp:
        smtp.send(b"HELO caf\xe9.\xff\xfe\r\n")
        smtp.helo_resp = smtp.getreply()[1]
        assert header(server.deliver(smtp, SPAM))["X-Spam-Flag"] == "YES"


@pytest.mark.parametrize(
    ("client", "login", "reason"), [(None, None, "internal"), (OUTSIDE, "ann", "authenticated")]
)
def test_own_mail_is_not_tagged(server, daemon, client, login, reason):
    with server.connect(client, login) as smtp:
        delivery = server.deliver(smtp, FORGED + SPAM)
    assert not [name for name in header(delivery) if name.lower().startswith("x-")]
    assert re.findall(r"verdict=\w+ \S+", daemon.log())[-1] == f"verdict=skipped reason={reason}"


def test_dots_eight_bits_and_the_null_sender_arrive_intact(server):
    raw = mail.message(".\n..\n.dot\ncafé\n.", header="Content-Transfer-Encoding: 8bit\n")
    with server.connect(OUTSIDE) as smtp:
        delivery = server.deliver(smtp, raw, sender="", options=["BODY=8BITMIME"])
    assert (delivery.mail_from, body(delivery.content)) == ("<>", body(raw))
    assert header(delivery)["X-Spam-Flag"]


def test_trial_leaves_the_old_filters_verdict(server, daemon):
    with reloaded(daemon, "trial = true"), server.connect(OUTSIDE) as smtp:
        fields = header(server.deliver(smtp, b"X-Spam-Flag: old\nX-Genremilter-Id: x\n" + SPAM))
    assert fields.get_all("X-Spam-Flag") == ["old"]
    assert fields["X-Genremilter-Status"].startswith("Yes")
    assert "x" not in fields.get_all("X-Genremilter-Id")


LONG_LINE = b"pills and a very long line " * 100 + b"\n"
AWKWARD = {
    "plain": SPAM,
    "fields that an MTA adds or drops": b"Return-Path: <a@example.net>\nBcc: x@example.org\n"
    + re.sub(rb"(Date|Message-ID): .*\n", b"", SPAM),
    "long line": SPAM + LONG_LINE,
    "very long line": SPAM + b"pills and prizes " * 420 + b"\n",
    "long word": SPAM + b"x" * 3000 + b"\n",
    "lines near the limit": HAM + b"".join(b"y" * size + b"\n" for size in range(987, 1001)),
    "long line after a dot": SPAM + b"." + LONG_LINE,
    "long field": b"References: " + b"<thread@example.net> " * 70 + b"\n" + HAM,
    "folds and dots": b"Cc: a@example.net,\n\tb@example.net\n" + HAM + b".\n..\nFrom here\n",
    "eight bits": mail.message("café crème", subject="=?utf-8?q?caf=C3=A9?="),
    "markup": mail.html("<p>cheap <b>pills</b> <a href='http://a.example/'>here</a></p>" * 40),
}
SCORES = {}  # From the first route that ran.


def test_same_message_and_envelope_get_the_same_score_and_regions(server, daemon):
    """Each route is held to the bare milter protocol, and so to all the others."""
    with server.connect(OUTSIDE) as smtp:
        deliveries = {name: server.deliver(smtp, raw) for name, raw in AWKWARD.items()}
    references = [mta.scan(daemon.milter, raw, OUTSIDE) for raw in AWKWARD.values()]
    for (name, delivery), reference in zip(deliveries.items(), references, strict=True):
        assert live_score(delivery) == reference.score, name
        assert stored_scan(daemon, header(delivery)) == stored_scan(daemon, reference.added), name
        assert SCORES.setdefault(name, reference.score) == reference.score, name


def test_delivered_file_scores_and_digests_as_it_did_live(server, daemon, tmp_path):
    with server.connect(OUTSIDE) as smtp:
        deliveries = {name: server.deliver(smtp, raw) for name, raw in AWKWARD.items()}
    live, stored = {}, {}
    for number, delivery in enumerate(deliveries.values()):
        (tmp_path / f"{number:02}.eml").write_bytes(delivery.content)
    for (name, delivery), file in zip(
        deliveries.items(), daemon.site.classify(tmp_path), strict=True
    ):
        digest = stored_scan(daemon, header(delivery))[0]
        live[name] = pytest.approx(live_score(delivery), abs=0.0006), digest
        stored[name] = file["score"], read_message(delivery.content).digest()
    assert stored == live


def test_quarantine_holds_spam_only(server, daemon):
    before = len(server.sink.deliveries)
    settings = "quarantine = true\nquarantined_ham_cost = 100"
    with reloaded(daemon, settings), server.connect(OUTSIDE) as smtp:
        smtp.sendmail("sender@example.net", "bob@example.org", on_the_wire(SPAM))
        wait_for(server.held)
        delivery = server.deliver(smtp, b"X-Genremilter-Quarantine: YES\n" + HAM)
    assert header(delivery)["X-Spam-Flag"] == "NO"
    assert len(server.held()) == len(server.sink.deliveries) - before == 1


def test_reject_refuses_spam_only(server, daemon):
    settings = "reject = true\nrejected_ham_cost = 100"
    with reloaded(daemon, settings), server.connect(OUTSIDE) as smtp:
        if daemon.proxy:  # Behind the queue, it is Postfix that gets the refusal.
            smtp.sendmail("", "bob@example.org", on_the_wire(SPAM))
            wait_for(lambda: re.search(r"status=bounced .*550.*refused as spam", server.log()))
        else:
            with pytest.raises(smtplib.SMTPDataError, match=r"550.*refused as spam"):
                server.deliver(smtp, SPAM)
        assert header(server.deliver(smtp, HAM))["X-Spam-Flag"] == "NO"


def test_connection_outlasts_a_reload_and_gets_the_new_settings(server, daemon):
    with server.connect(OUTSIDE) as smtp:
        assert "required=4.605" in header(server.deliver(smtp, HAM))["X-Spam-Status"]
        with reloaded(daemon, "lost_ham_cost = 10"):
            assert "required=2.303" in header(server.deliver(smtp, HAM))["X-Spam-Status"]


@pytest.mark.parametrize("engine", ["native", "libmilter"])
def test_unix_socket_for_both_and_mail_while_the_daemon_is_down(trained, engine):
    trained.configure(SETTINGS)
    with Postfix(chroot=True) as postfix, Sendmail() as sendmail:
        (postfix.queue / "genremilter").mkdir()

        def flags():
            for server in (postfix, sendmail):
                with server.connect(OUTSIDE) as smtp:
                    yield header(server.deliver(smtp, SPAM))["X-Spam-Flag"]

        milter = f"unix:{postfix.queue}/genremilter/milter"
        with Daemon(trained, "--engine", engine, milter=milter):
            postfix.start("unix:genremilter/milter")
            sendmail.start(milter)
            assert [*flags()] == ["YES", "YES"]
        assert [*flags()] == [None, None]
