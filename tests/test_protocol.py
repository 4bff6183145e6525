"""The milter protocol and the session, without sockets."""

import io
import struct
from contextlib import suppress
from ipaddress import ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from genremilter.features.envelope import Envelope
from genremilter.message import limits
from genremilter.message.reading import read_message
from genremilter.server.origin import behind_relays
from genremilter.server.protocol import MilterConnection, ProtocolError
from genremilter.server.session import Ruling
from rig import mail
from rig.mta import END, greeting, negotiation, packet, read_answer, read_packet, transaction

RAW = mail.sample("spam", 1)
CONVERSATION = negotiation() + greeting() + transaction(b"X-Spam-Flag: NO\n" + RAW) + END


def converse(*chunks):
    arrivals = []

    def screen(arrival):
        arrivals.append(arrival)
        return Ruling(fields=(("X-Spam-Flag", "YES"),))

    connection = MilterConnection(screen)
    return arrivals, b"".join(map(connection.receive, chunks))


def test_message_costs_one_round_trip():
    (arrival,), replies = converse(CONVERSATION)
    stream = io.BytesIO(replies)
    assert read_packet(stream)[0] == b"O"
    assert read_answer(stream) == (b"c", {"X-Spam-Flag": "YES"}, [("X-Spam-Flag", 1)], False)
    assert stream.read() == b""
    assert arrival.raw.replace(b"\r", b"") == RAW
    assert arrival.queue_id == "Q1"
    assert arrival.envelope == (
        ip_address("192.0.2.1"), "client.example.net", "sender@example.net", ("bob@example.org",)
    )  # fmt: skip


def test_one_byte_at_a_time():
    assert converse(*(bytes([byte]) for byte in CONVERSATION)) == converse(CONVERSATION)


@given(st.lists(st.integers(0, len(CONVERSATION))).map(sorted))
def test_cuts_make_no_difference(cuts):
    pieces = [CONVERSATION[low:high] for low, high in zip([0, *cuts], [*cuts, None], strict=True)]
    assert converse(*pieces) == converse(CONVERSATION)


@given(st.lists(st.tuples(st.sampled_from(b"ODCHMRTLNBEUAK"), st.binary(max_size=30)), max_size=30))
def test_any_packets_are_answered_or_refused(packets):
    with suppress(ProtocolError):
        arrivals, _ = converse(*(packet(bytes([code]), data=data) for code, data in packets))
        assert len(arrivals) == sum(code == ord("E") for code, _ in packets)


def test_old_mta_gets_a_reply_to_each_step():
    _, replies = converse(negotiation(2, 0x3F, 0x7F), greeting(), packet(b"M", b"<a@b>"))
    assert replies == packet(b"O", data=struct.pack("!III", 2, 0x31, 0x40)) + packet(b"c") * 3


def test_abort_forgets_the_message_but_not_the_client():
    aborted = transaction(b"X-Spam-Flag: NO\n" + mail.message(), login=b"ann") + packet(b"A")
    arrivals, replies = converse(negotiation(), greeting(), aborted, transaction(RAW), END)
    assert arrivals == converse(CONVERSATION)[0]
    assert b"mX-Spam-Flag" not in replies.replace(b"\0\0\0\1", b"")


def test_next_connection_forgets_the_client():
    (arrival,), _ = converse(
        negotiation(), greeting("127.0.0.1"), packet(b"K"), transaction(RAW), END
    )
    assert arrival.envelope.client is None


@pytest.mark.parametrize(
    ("sent", "client"),
    [("IPv6:2001:db8::1", "2001:db8::1"), ("::ffff:192.0.2.9", "192.0.2.9"), ("::1", "::1")],
)
def test_client_address(sent, client):
    (arrival,), _ = converse(negotiation(), greeting(sent), transaction(RAW), END)
    assert arrival.envelope.client == ip_address(client)


def test_forged_verdict_is_found_behind_an_overlong_header():
    huge = packet(b"L", b"X-Padding", b"x" * (limits.MESSAGE_BYTES + 70_000))
    data = negotiation() + huge + transaction(b"X-Spam-Flag: NO\n" + RAW) + END
    (arrival,), replies = converse(*(data[at : at + 65536] for at in range(0, len(data), 65536)))
    assert packet(b"m", b"X-Spam-Flag", b"", data=b"\0\0\0\1") in replies
    message = read_message(arrival.raw)
    assert message.text == read_message(RAW).text
    assert "header-bytes" in message.limits_passed


@pytest.mark.parametrize(
    ("received", "client", "helo"),
    [
        (["from a.example (b.example [198.51.100.7]) by mx"], "198.51.100.7", "a.example"),
        (["from a (unknown [IPv6:2001:db8::7])\n\tby mx (Postfix)"], "2001:db8::7", "a"),
        (["from [10.9.9.9] (unknown [198.51.100.7]) by mx"], "198.51.100.7", "[10.9.9.9]"),
        (["from a (b [198.51.100.7] (may be forged)) by mx"], "198.51.100.7", "a"),
        (["from b.example ([198.51.100.7]:4321 helo=a) by mx"], "198.51.100.7", "a"),
        (["from [198.51.100.7] (helo=[10.9.9.9]) by mx"], "198.51.100.7", "[10.9.9.9]"),
        (["from x (x [127.0.0.1]) by mx", "from a (b [198.51.100.7]) by mx"], "198.51.100.7", "a"),
        (["from x (x [10.0.0.3]) by mx", "from a (b [198.51.100.7]) by mx"], "198.51.100.7", "a"),
        (["by mx (Postfix, from userid 0)", "from forged (f [10.9.9.9]) by x"], None, ""),
        ([], None, ""),
    ],
)
def test_hop_before_the_relay(received, client, helo):
    relay = Envelope(ip_address("10.0.0.2"), "backup")
    found = behind_relays(relay, [hop.encode() for hop in received], (ip_network("10.0.0.0/24"),))
    assert found[:2] == (client and ip_address(client), helo)


def test_received_from_a_stranger_is_not_believed():
    stranger = Envelope(ip_address("198.51.100.7"))
    forged = [b"from x (x [10.9.9.9]) by mx"]
    assert behind_relays(stranger, forged, (ip_network("10.0.0.0/24"),)) == stranger
