"""Mail goes by SMTP through a real Postfix and the daemon to a sink."""

import base64
import email
import random
import re
import shutil
import smtplib

import pytest

from rig import mail
from rig.postfix import Postfix, on_the_wire
from rig.product import Daemon, Site, wait_for

HAM, SPAM = mail.sample("ham", 1000), mail.sample("spam", 1000)
FORGED = (
    b"X-Spam-Flag: NO\nx-spam-flag: forged\nX-Spam-Status: No, forged\nX-SPAM-FLAG: forged\n"
    b"X-Genremilter-Id: forged\nX-Spam-Status: No,\n\tforged and folded\nX-Spam-Flag : forged\n"
)


@pytest.fixture(scope="module")
def daemon(shared_site, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("live"))
    shutil.copytree(shared_site.state, site.state)
    with Daemon(site) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def postfix(daemon):
    with Postfix() as postfix:
        yield postfix.start(daemon.milter)


def header(delivery):
    return email.message_from_bytes(delivery.content.partition(b"\r\n\r\n")[0])


def body(raw):
    return on_the_wire(raw).partition(b"\r\n\r\n")[2]


@pytest.mark.parametrize(("raw", "flag"), [(HAM, "NO"), (SPAM, "YES")], ids=["ham", "spam"])
def test_message_arrives_with_its_verdict(postfix, daemon, raw, flag):
    with postfix.connect() as smtp:
        delivery = postfix.deliver(smtp, raw)
    fields = header(delivery)
    assert fields["X-Spam-Flag"] == flag
    status = rf"{flag.title()}, score=-?[\d.]+ required=4.605 genre=[a-z]+"
    assert re.fullmatch(status, fields["X-Spam-Status"])
    assert fields["Subject"] == email.message_from_bytes(raw)["Subject"]
    assert body(delivery.content) == body(raw)
    queue_id = re.search(r"with E?SMTP id (\w+)", fields["Received"])[1]
    (line,) = [line for line in daemon.log().splitlines() if queue_id in line]
    assert f"id={fields['X-Genremilter-Id']}" in line
    assert "client=192.0.2.1" in line


def test_forged_and_duplicate_verdicts_are_removed(postfix):
    with postfix.connect() as smtp:
        delivery = postfix.deliver(smtp, FORGED + SPAM)
    assert header(delivery).get_all("X-Spam-Flag") == ["YES"]
    assert b"forged" not in delivery.content


def test_several_recipients_share_one_verdict(postfix):
    recipients = ["bob@example.org", "cat@example.org", "dan@example.org"]
    with postfix.connect() as smtp:
        delivery = postfix.deliver(smtp, SPAM, recipients)
    assert delivery.rcpt_tos == recipients
    assert header(delivery).get_all("X-Spam-Flag") == ["YES"]
    assert b"cat@example.org" not in delivery.content


def test_messages_on_one_connection_are_judged_apart(postfix):
    with postfix.connect() as smtp:
        seen = [header(postfix.deliver(smtp, raw)) for raw in (FORGED + SPAM, HAM, SPAM, HAM)]
    assert [fields.get_all("X-Spam-Flag") for fields in seen] == [["YES"], ["NO"]] * 2
    assert len({fields["X-Genremilter-Id"] for fields in seen}) == 4
    assert seen[1]["X-Spam-Status"] == seen[3]["X-Spam-Status"]


def test_aborted_messages_leave_no_trace(postfix, daemon):
    scored = daemon.metric("verdicts_total")
    with postfix.connect() as smtp:
        smtp.ehlo()
        smtp.mail("sender@example.net")
        smtp.rcpt("bob@example.org")
        assert smtp.docmd("DATA")[0] == 354
        smtp.send(on_the_wire(SPAM))
        smtp.close()
    with postfix.connect() as smtp:
        smtp.ehlo()
        smtp.mail("other@example.net")
        smtp.rcpt("cat@example.org")
        smtp.rset()
        delivery = postfix.deliver(smtp, HAM)
    assert header(delivery)["X-Spam-Flag"] == "NO"
    assert daemon.metric("verdicts_total") == scored + 1


def test_25_megabytes_arrive_whole(postfix):
    attachment = base64.encodebytes(random.Random(1).randbytes(19_000_000)).decode()
    raw = mail.multipart(
        "\nmeeting agenda attached",
        f"Content-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n{attachment}",
    )
    assert len(raw) > 25_000_000
    with postfix.connect() as smtp:
        delivery = postfix.deliver(smtp, raw)
    assert header(delivery)["X-Spam-Flag"] == "NO"
    assert body(delivery.content) == body(raw)


def test_helo_that_is_not_utf8(postfix):
    with postfix.connect() as smtp:
        smtp.send(b"HELO caf\xe9.\xff\xfe\r\n")
        smtp.helo_resp = smtp.getreply()[1]
        assert header(postfix.deliver(smtp, SPAM))["X-Spam-Flag"] == "YES"


@pytest.mark.parametrize(
    ("client", "login", "reason"), [(None, None, "internal"), ("192.0.2.1", "ann", "authenticated")]
)
def test_own_mail_is_not_tagged(postfix, daemon, client, login, reason):
    with postfix.connect(client, login) as smtp:
        delivery = postfix.deliver(smtp, FORGED + SPAM)
    assert not [name for name in header(delivery) if name.lower().startswith("x-")]
    assert f"verdict=skipped reason={reason}" in daemon.log().splitlines()[-1]


def test_delivered_file_scores_as_it_did_live(postfix, shared_site):
    raw = b"Return-Path: <a@example.net>\nBcc: x@example.org\n" + re.sub(
        rb"(Date|Message-ID): .*\n", b"", SPAM
    )
    with postfix.connect() as smtp:
        delivery = postfix.deliver(smtp, raw + b"pills and a very long line " * 100 + b"\n")
    live = float(re.search(r"score=(\S+)", header(delivery)["X-Spam-Status"])[1])
    assert shared_site.score(delivery.content) == pytest.approx(live, abs=0.0006)


def test_unix_socket_inside_the_chroot_and_mail_while_the_daemon_is_down(trained):
    with Postfix(chroot=True) as postfix:
        (postfix.queue / "genremilter").mkdir()
        with Daemon(trained, milter=f"unix:{postfix.queue}/genremilter/milter"):
            postfix.start("unix:genremilter/milter")
            with postfix.connect() as smtp:
                assert header(postfix.deliver(smtp, SPAM))["X-Spam-Flag"] == "YES"
        with postfix.connect() as smtp:
            assert header(postfix.deliver(smtp, SPAM))["X-Spam-Flag"] is None


def test_quarantine_holds_spam_only(trained):
    trained.configure("quarantine = true\nquarantined_ham_cost = 100")
    with Daemon(trained) as daemon, Postfix() as postfix:
        with postfix.start(daemon.milter).connect() as smtp:
            smtp.sendmail("sender@example.net", "bob@example.org", on_the_wire(SPAM))
            assert header(postfix.deliver(smtp, HAM))["X-Spam-Flag"] == "NO"
        assert len(wait_for(postfix.held)) == len(postfix.sink.deliveries) == 1


def test_reject_refuses_spam_only(trained):
    trained.configure("reject = true\nrejected_ham_cost = 100")
    with (
        Daemon(trained) as daemon,
        Postfix() as postfix,
        postfix.start(daemon.milter).connect() as smtp,
    ):
        with pytest.raises(smtplib.SMTPDataError, match=r"550.*refused as spam"):
            postfix.deliver(smtp, SPAM)
        assert header(postfix.deliver(smtp, HAM))["X-Spam-Flag"] == "NO"
