"""Nothing that happens to a message after the milter changes its regions or its digest."""

import base64

import pytest

from genremilter.features.regions import extract_regions, with_opening
from genremilter.message.reading import read_message
from rig import mail

BODY = "Grüße aus Köln.\nFrom now on\n" + "x" * 2500
RAW = mail.message(BODY, header="Received: from sender by relay\n")


def form(raw):
    message = read_message(raw)
    return with_opening(extract_regions(message), message), message.digest()


@pytest.mark.parametrize(
    "added",
    [
        "Return-Path: <a@example.net>\nDelivered-To: junk@example.org\nX-Original-To: trap@x",
        "Received: from mx by store with LMTP\nReceived: from spam-trap (x [192.0.2.1]) by mx",
        "Status: RO\nX-Status: A\nX-Keywords: $Junk\nX-UID: 7\nContent-Length: 9\nLines: 3",
        "X-Spam-Flag: YES\nX-Spam-Status: Yes, score=9\nX-Spam-Level: *****\nX-Genremilter-Id: 1",
        "X-Rspamd-Score: 15\nX-Bogosity: Spam\nX-Gmail-Labels: Spam\nX-Unheard-Of-Filter: junk",
        "Authentication-Results: mx.example.org; spf=fail\nBcc: cat@example.org",
        "Date: Mon, 4 Jan 2027 10:00:00 +0000\nMessage-Id: <20270104100000.3F2A11C0B7@mx.example>",
        "Message-Id: <202701041000.404A00xk012345@mx.example.org>",
        "Message-Id: <4YQ9Lx2kXyz9sT4@mx.example.org>",
    ],
)
def test_added_fields(added):
    assert form(f"{added}\n".encode() + RAW) == form(RAW)
    assert form(RAW.replace(b"\n\n", f"\n{added}\n\n".encode(), 1)) == form(RAW)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"\n", b"\r\n"),
        (b"\nFrom now", b"\n>From now"),
        (b"x\n", b"x\n\n\n"),
        (b"Subject: A note", b"Subject:A\n\tnote"),
        (b"Subject: ", b"Subject: ***SPAM*** "),
        (b"Subject: ", b"Subject: [SPAM] "),
        (b"x" * 2500, b"x" * 998 + b"\n " + b"x" * 997 + b"\n " + b"x" * 505),
        (b"x" * 2500, b"x" * 989 + b"!\n " + b"x" * 988 + b"!\n " + b"x" * 523),
    ],
    ids=["crlf", "mbox", "blank-lines", "refolded", "stars", "tag", "postfix", "sendmail"],
)
def test_changed_bytes(old, new):
    assert old in RAW
    assert form(RAW.replace(old, new)) == form(RAW)


def test_recoded_body():
    encoded = base64.encodebytes(BODY.encode())
    assert form(mail.message(encoded, header="Content-Transfer-Encoding: base64\n")) == form(RAW)


def test_what_the_sender_wrote_does_count():
    for other in (RAW.replace(b"A note", b"Spam again"), b"Message-ID: <1@example.net>\n" + RAW):
        assert all(ours != theirs for ours, theirs in zip(form(other), form(RAW), strict=True))
