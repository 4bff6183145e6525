"""The proxy between a bare client and a scripted next hop. The conformance suite has Postfix."""

import re
import select
import shutil
import smtplib
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from genremilter.server import relayed
from genremilter.server.session import Ruling
from rig import mail, mta
from rig.hops import Client, NextHop
from rig.postfix import on_the_wire
from rig.product import Daemon, Site, free_port, wait_for

HAM, SPAM = mail.sample("ham", 1000), mail.sample("spam", 1000)
SETTINGS = 'workers = 1\nproxy_clients = ["127.0.0.1"]\n'
OUR_LINE = re.compile(rb"^X-(Spam-Flag|Spam-Status|Genremilter-Id): .*\n", re.M)


@pytest.fixture(scope="module")
def next_hop():
    with NextHop() as next_hop:
        yield next_hop


@pytest.fixture(scope="module")
def daemon(shared_site, tmp_path_factory, next_hop):
    site = Site(tmp_path_factory.mktemp("proxy"))
    shutil.copytree(shared_site.state, site.state)
    site.configure(f'{SETTINGS}next_hop = "{next_hop.address}"')
    with Daemon(site, "--proxy", "127.0.0.1:0") as daemon:
        yield daemon
    shutil.rmtree(site.state)


@pytest.fixture
def client(daemon):
    with Client(daemon.proxy) as client:
        yield client


@pytest.fixture
def point_at(daemon, next_hop):
    yield lambda address: daemon.reload(f'{SETTINGS}next_hop = "{address}"')
    daemon.reload(f'{SETTINGS}next_hop = "{next_hop.address}"')


def last_verdict(daemon):
    return re.findall(r"queue=.*", daemon.log())[-1]


def test_250_comes_only_after_the_next_hops(client, next_hop):
    client.begin()
    client.say(b"DATA")
    before = len(next_hop.messages)
    next_hop.may_answer.clear()
    client.send(on_the_wire(SPAM) + b".\r\n")
    wait_for(lambda: len(next_hop.messages) > before)
    answered = select.select([client.sock], [], [], 0.1)[0]
    next_hop.may_answer.set()
    assert not answered
    assert client.getreply() == (250, b"queued as NEXT")
    assert b"\r\nX-Spam-Flag: YES\r\n" in next_hop.messages[-1]


def test_refusals_are_passed_on_at_each_step(client):
    client.ehlo()
    assert client.say(b"MAIL FROM:<mail553@example.net>") == (553, b"scripted\nat mail")
    assert client.begin("rcpt550", "bob", "rcpt450") == [550, 250, 450]
    assert client.finish(on_the_wire(HAM))[0] == 250
    assert client.relay(HAM, "data452") == (452, b"scripted\nat data")
    assert client.relay(HAM, "end554") == (554, b"scripted\nat end")
    assert client.begin("rcpt550") == [550]
    assert client.say(b"DATA")[0] == 503


def test_next_hop_that_hangs_up_defers_the_message(client):
    assert client.relay(HAM, "hangup")[0] == 451
    assert client.begin("bob", "rcpt421", "cat") == [250, 451, 451]
    assert client.finish(on_the_wire(HAM))[0] == 451
    assert client.relay(HAM)[0] == 250


def test_next_hop_that_is_down_defers_mail_until_it_is_back(daemon, client, point_at):
    client.ehlo()
    point_at(f"127.0.0.1:{(port := free_port())}")
    errors = daemon.metric("next_hop_errors_total")
    assert client.mail("sender@example.net")[0] == 451
    assert Client(daemon.proxy).ehlo()[0] == 421
    assert daemon.metric("next_hop_errors_total") == errors + 2
    with NextHop(port, [b"SIZE 1000000"]), Client(daemon.proxy) as later:
        assert later.relay(HAM)[0] == client.relay(HAM)[0] == 250
        assert later.esmtp_features["size"] == "1000000"
        assert not {"8bitmime", "smtputf8", "dsn"} & later.esmtp_features.keys()


def test_envelope_is_passed_on_as_it_was_spelled(client, next_hop):
    commands = [
        b"MAIL FROM:<> BODY=8BITMIME SMTPUTF8 RET=hdrs ENVID=Mixed+2Bcase",
        "RCPT TO:<Zoë@bücher.example> NOTIFY=SUCCESS,DELAY ORCPT=utf-8;Zoë@b.example".encode(),
        b'RCPT TO:<"odd > \\" name"@example.org>',
        b"RCPT TO:<caf\xe9@example.org> ORCPT=rfc822;" + b"x" * 490,
    ]
    client.ehlo()
    assert {"8bitmime", "smtputf8", "dsn"} <= client.esmtp_features.keys()
    assert [client.say(command)[0] for command in commands] == [250] * 4
    assert [line for line in next_hop.commands if line[:4] in (b"MAIL", b"RCPT")][-4:] == commands
    assert client.say(b"RCPT TO:<bob@example.org>\rRCPT TO:<cat@example.org>")[0] == 501


@pytest.mark.parametrize(
    "wire",
    [
        b"",
        b"Subject: no body\r\n",
        b"\r\nno header\r\n",
        b"..\r\n",
        b"Subject: caf\xe9\r\n\r\n..\r\n...\r\n..dot\r\nend.\r\n\0\xff\r\n",
        b"Subject: long\r\n\r\n" + b"x" * 1_000_000 + b".\r\n",
        b"References:" + b" <thread@example.net>\r\n" * 20_000 + b"\r\nbody\r\n",
    ],
    ids=["empty", "no body", "no header", "a dot", "dots and bytes", "long line", "long header"],
)
def test_message_changes_by_our_fields_alone(client, next_hop, wire):
    client.begin()
    assert client.finish(wire)[0] == 250
    assert OUR_LINE.subn(b"", next_hop.messages[-1]) == (wire, 3)


@pytest.mark.parametrize("ending", [b"\n.\n", b"\r.\r", b"\n.\r\n", b"\r\n.\n", b"\r\n.\r\r\n"])
def test_bare_line_end_smuggles_no_second_message(client, next_hop, ending):
    before = len(next_hop.messages)
    client.begin()
    second = b"MAIL FROM:<boss@example.org>\r\nRCPT TO:<cat@example.org>\r\nDATA\r\nPay.\r\n"
    assert client.finish(b"Subject: one\r\n\r\nHello" + ending + second)[0] == 250
    assert client.noop() == (250, b"OK")
    (message,) = next_hop.messages[before:]
    assert message.endswith(second)
    assert not re.search(rb"\r(?!\n)|(?<!\r)\n", message)


PIECES = [b"\r", b"\n", b"\r\n", b".", b" ", b"a", b"To: b", b"X-Spam-Flag: forged"]


@given(st.lists(st.sampled_from(PIECES)))
def test_any_data_leaves_as_one_message_with_one_verdict(pieces):
    message = relayed.from_wire(b"".join([*pieces, b"\r\n"]))
    wire = relayed.to_wire(relayed.edited(message, Ruling(fields=(("X-Spam-Flag", "YES"),))))
    assert (b"\r\n" + wire).index(b"\r\n.\r\n") == len(wire) - 3
    assert not re.search(rb"\r(?!\n)|(?<!\r)\n", wire)
    header = wire.partition(b"\r\n\r\n")[0] + b"\r\n"
    assert re.findall(rb"(?m)^X-Spam-Flag: (.*)\r\n(?! )", header) == [b"YES"]


def test_client_that_leaves_in_the_data_delivers_nothing(daemon, next_hop):
    before = len(next_hop.messages)
    leaving = Client(daemon.proxy)
    leaving.begin()
    leaving.say(b"DATA")
    leaving.send(on_the_wire(SPAM))
    leaving.close()
    with Client(daemon.proxy) as client:
        client.relay(HAM)
    assert len(next_hop.messages) == before + 1


def test_client_that_shuts_its_side_as_exim_does_gets_its_reply(daemon):
    with Client(daemon.proxy) as client:
        client.begin()
        client.say(b"DATA")
        client.send(b"Received: from a by mx with esmtp\r\n\tid 1xk-0E\r\n\r\n.\r\nQUIT\r\n")
        client.sock.shutdown(socket.SHUT_WR)
        assert [client.getreply()[0], client.getreply()[0]] == [250, 221]
    assert last_verdict(daemon).startswith("queue=1xk-0E ")
    assert "failed with" not in daemon.log()


def test_stranger_can_neither_relay_nor_name_a_client(daemon):
    with pytest.raises(smtplib.SMTPConnectError, match=r"421.*proxy_clients"):
        Client(daemon.proxy, source="127.0.0.2")
    assert "turning away 127.0.0.2" in daemon.log()


def test_xforward_names_the_client_of_one_message(daemon, client, next_hop):
    client.ehlo()
    assert client.say(b"XFORWARD ADDR=192.0.2.1 HELO=client+2Eexample.net IDENT=Q7")[0] == 250
    assert client.say(b"XFORWARD LOGIN=ann")[0] == 501
    client.relay(SPAM)
    assert re.match(r"queue=Q7 .* client=192.0.2.1 ", last_verdict(daemon))
    assert b"XFORWARD ADDR=192.0.2.1" in next_hop.commands
    status = mta.scan(daemon.milter, SPAM).added["X-Spam-Status"]
    assert status.encode() in next_hop.messages[-1]
    client.relay(SPAM)
    assert re.match(r"queue=- .* client=unknown ", last_verdict(daemon))
    client.say(b"XFORWARD ADDR=[UNAVAILABLE] SOURCE=LOCAL")
    client.relay(SPAM)
    assert "reason=internal" in last_verdict(daemon)


@pytest.mark.parametrize(
    ("received", "outcome"),
    [
        ("from a.example ([192.0.2.9] helo=b)\n\tby mx with esmtp (Exim 4.96)", "verdict=spam"),
        ("from a.example ([192.0.2.9] helo=b)\n\tby mx with esmtpsa (TLS1.3)", "authenticated"),
        ('from b ([192.0.2.9]) by mx with ESMTP id 1 for <" with ESMTPA "@a>', "verdict=spam"),
    ],
)
def test_without_xforward_the_top_received_names_the_client(daemon, client, received, outcome):
    forged = "Received: from c ([127.0.0.1]) by mx with ESMTPSA"
    client.relay(f"Received: {received}\n{forged}\n".encode() + SPAM)
    assert outcome in last_verdict(daemon) and "client=192.0.2.9" in last_verdict(daemon)


def test_smtp_in_front_of_lmtp_takes_one_recipient_at_a_time(client, next_hop, point_at):
    point_at(f"lmtp:{next_hop.address}")
    assert client.begin("rcpt550", "bob", "cat") == [550, 250, 452]
    assert client.finish(on_the_wire(HAM))[0] == 250


def test_lmtp_answers_for_each_recipient(trained, next_hop, tmp_path):
    def replies(client, raw, *names):
        first = client.relay(raw, *names)[0]
        return [first, *(client.getreply()[0] for name in names[1:] if "rcpt" not in name)]

    trained.configure(f'{SETTINGS}next_hop = "lmtp:{next_hop.address}"')
    with Daemon(trained, "--proxy", f"lmtp:unix:{tmp_path}/proxy") as daemon:
        assert Client(daemon.proxy).ehlo() == (421, b"4.3.5 This port speaks LMTP")
        with Client(daemon.proxy, "lhlo") as client:
            assert replies(client, HAM, "end552", "rcpt550", "bob", "end452") == [552, 250, 452]
            assert replies(client, HAM, "bob", "hangup", "cat") == [250, 451, 451]
            assert replies(client, HAM, "data451", "bob") == [451, 451]
            daemon.reload(
                f'next_hop = "{next_hop.address}"\nreject = true\nrejected_ham_cost = 100'
            )
            assert replies(client, HAM, "bob", "cat") == [250, 250]
            assert replies(client, SPAM, "bob", "cat") == [550, 550]
    assert not (tmp_path / "proxy").exists()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--proxy 127.0.0.1:10025", "proxy: also set next_hop"),
        ("--proxy 127.0.0.1:10025 --next-hop 127.0.0.1:10025", "next_hop: it is the proxy itself"),
        ("--workers 129", "workers: at most 128"),
    ],
)
def test_settings_that_cannot_serve_are_named(site, words, complaint):
    status, _, errors = site.attempt("serve", "--check", *words.split())
    assert status == 1 and complaint in errors and len(errors.splitlines()) == 1
