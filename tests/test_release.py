"""`release`, on the queues of real mail servers."""

import os
import re
import subprocess

import pytest

from rig import mail
from rig.postfix import Postfix, on_the_wire
from rig.product import Daemon, wait_for
from rig.sendmail import Sendmail
from rig.watched import query

QUARANTINE = "quarantine = true\nquarantined_ham_cost = 100\n"
# A terminal would obey the escape.
TRICKY = re.sub(
    rb"Subject: .*",
    "Subject: casino =?utf-8?q?=1B[2J?= pills für — cheap bonus jackpot winner".encode(),
    mail.sample("spam", 900),
)
RELEASED = "SELECT user, spam, scan_id NOT NULL FROM evidence WHERE source = 'release'"


def send(server, *messages):
    before = len(server.held())
    with server.connect() as smtp:
        for raw in messages:
            smtp.sendmail("sender@example.net", "bob@example.org", on_the_wire(raw))
    wait_for(lambda: len(server.held()) == before + len(messages))


def await_scans(site, count):
    wait_for(lambda: query(site, "SELECT count(*) FROM scans") == [(count,)])


def release_the_tricky_one(site, server, *options, **process):
    """Of two in quarantine, it alone is delivered, whole, and learned as it was scanned."""
    held = len(server.held())
    listing = site.run("release", *options, **process)
    assert len(listing.splitlines()) == 3 and "\x1b" not in listing
    shown = r"(?m)^(\w+) +\d{4}-.* \d+\.\d  sender@example.net +casino \\x1b\[2J pills für —"
    (queue_id,) = re.findall(shown, listing)
    assert "ham: 1 new" in site.run("release", queue_id, *options, **process)
    (delivery,) = wait_for(lambda: server.sink.deliveries)
    assert delivery.content.endswith(on_the_wire(TRICKY.partition(b"\n\n")[2]))
    assert query(site, RELEASED) == [("", False, True)]
    assert len(server.held()) == held - 1
    assert "not in quarantine" in site.attempt("release", queue_id, *options, **process)[2]


def test_postfix_releases_what_we_held_and_nothing_else(trained):
    rule = "header_checks = regexp:{ {/^X-Legal:/ HOLD} }\n"
    trained.configure(QUARANTINE)
    with Daemon(trained) as daemon, Postfix() as postfix:
        postfix.start(daemon.milter, settings=rule)
        options = "--postfix-config", postfix.home
        send(postfix, b"X-Legal: keep\n" + mail.sample("ham", 900))
        (foreign,) = (file.name for file in postfix.held())
        assert trained.run("release", *options) == "no mail is in quarantine\n"
        send(postfix, TRICKY, mail.sample("spam", 901))
        await_scans(trained, 3)
        ours = [file.name for file in postfix.held() if file.name != foreign]
        for wrong, complaint in ((foreign, "something else"), ("ALL", "not in quarantine")):
            status, _, errors = trained.attempt("release", "--force", *ours, wrong, *options)
            assert (status, len(postfix.held())) == (1, 3) and complaint in errors
        release_the_tricky_one(trained, postfix, env=os.environ | {"MAIL_CONFIG": postfix.home})


def test_mail_is_released_even_if_the_store_is_broken(trained):
    trained.configure(QUARANTINE)
    with Postfix() as postfix:
        with Daemon(trained) as daemon:
            send(postfix.start(daemon.milter), TRICKY)
        (trained.state / "store.sqlite").write_bytes(TRICKY)
        command, queue_id = ("release", "--postfix-config", postfix.home), postfix.held()[0].name
        assert f"{queue_id} ?" in trained.attempt(*command)[1]
        assert "--force" in trained.attempt(*command, queue_id)[2] and postfix.held()
        status, _, errors = trained.attempt(*command, "--force", f"{queue_id}!")
        assert status == 1 and "is released, but learning from it failed" in errors
        wait_for(lambda: postfix.sink.deliveries)


def test_mail_that_the_proxy_quarantined_is_released(trained):
    with Postfix() as postfix:
        hops = f'proxy = "127.0.0.1:0"\nnext_hop = "127.0.0.1:{postfix.return_port}"'
        trained.configure(QUARANTINE + hops)
        with Daemon(trained) as daemon:
            postfix.start_with_proxy(re.search(r"proxy=(\S+)", daemon.log())[1])
            send(postfix, TRICKY, mail.sample("spam", 901))
            await_scans(trained, 2)
            release_the_tricky_one(trained, postfix, "--postfix-config", postfix.home)


@pytest.fixture
def sendmail():
    with Sendmail() as server:
        yield server


def test_sendmail_releases_what_we_held_and_nothing_else(trained, sendmail, tmp_path):
    trained.configure(f"{QUARANTINE}internal_networks = []")
    with Daemon(trained) as daemon:
        sendmail.start(daemon.milter)
        # The private Sendmail's program, in its own namespaces, stands in for an installed one.
        pid = (sendmail.home / "pid").read_text().split()[0]
        program, config = tmp_path / "sendmail", sendmail.home / "sendmail.cf"
        real = os.readlink(f"/proc/{pid}/exe")
        program.write_text(f'#!/bin/sh\nexec nsenter -t {pid} --uts --mount {real} "$@"\n')
        program.chmod(0o755)
        send(sendmail, mail.sample("spam", 902))
        foreign = sendmail.held()[0].name[2:]
        subprocess.run([program, "-C", config, "-qQ", f"-qI{foreign}", "-Qlegal"], check=True)
        send(sendmail, TRICKY, mail.sample("spam", 901))
        await_scans(trained, 3)
        options = "--sendmail-config", config
        env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        assert "something else" in trained.attempt("release", foreign, *options, env=env)[2]
        release_the_tricky_one(trained, sendmail, *options, env=env)
