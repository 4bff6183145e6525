"""Any bytes get a finite score, and past a limit the rest is skipped and that fact is a feature."""

import base64
import math
import quopri
import resource

import pytest
from hypothesis import given
from hypothesis import strategies as st

from genremilter.features.regions import extract_regions
from genremilter.message import limits
from genremilter.message.reading import read_message
from genremilter.scoring import CurrentModel
from genremilter.settings import Settings
from genremilter.store.records import pack
from rig import mail, mta
from rig.hostile import HOSTILE
from rig.product import Daemon

FRAGMENTS = [
    *"\n \t:;=\"'<>@,()\\\0é\u200b*%",
    *("\n\n", "--", "=?", "?=", "?q?", "?b?", "utf-8", "utf-16", "*0*="),
    *("Subject:", "From:", "Content-Type:", "text/html", "multipart/alternative;boundary=b"),
    *("\n--b\n", "\n--b--\n", "message/rfc822", ";charset=", ";name"),
    "Authentication-Results: mx;",
    *("Content-Transfer-Encoding:base64\n", "Content-Transfer-Encoding:quoted-printable\n"),
    *("<p", "</p>", "<td>", "<table>", "<a href=//", "<style>", "</style>", "<!--", "-->", "&#"),
    *(" style=", "color:", "font-size:", "rgb(", "1e999", "-0", "em", "{", "}", "xd800;", "."),
]  # fmt: skip
soup = st.lists(
    st.sampled_from(FRAGMENTS).map(str.encode) | st.binary(max_size=4), max_size=80
).map(b"".join)
prose = st.lists(st.text("abcxyzäöü", min_size=2, max_size=9), min_size=1, max_size=40).map(
    " ".join
)


@pytest.fixture(scope="module")
def score(shared_site):
    model, policy = CurrentModel(shared_site.state).get(), Settings().policy

    def score(raw):
        message = read_message(raw)
        regions = extract_regions(message, None, ["mx"])
        assert len(pack(regions)) < 64 * 1024 and len(message.digest()) == 16
        return model.judge(model.encoder.encode(regions), policy)[0].score

    return score


@given(soup | soup.map(mail.html) | st.binary())
def test_any_bytes_get_a_finite_score(score, raw):
    assert math.isfinite(score(raw))


@given(soup.filter(lambda raw: b"\r" not in raw))
def test_line_ends_make_no_difference(score, raw):
    assert score(raw.replace(b"\n", b"\r\n")) == score(raw)


@given(prose, st.sampled_from(["utf-8", "iso-8859-1", "utf-16"]), st.booleans())
def test_encodings_make_no_difference(text, charset, use_base64):
    encoding = "base64" if use_base64 or charset == "utf-16" else "quoted-printable"
    body = {"base64": base64.encodebytes}.get(encoding, quopri.encodestring)(text.encode(charset))
    header = f"Content-Transfer-Encoding: {encoding}\n"
    assert (
        read_message(mail.message(body, kind=f"text/plain; charset={charset}", header=header)).text
        == text
    )


@given(prose, st.randoms())
def test_wedges_make_no_difference(text, chance):
    wedges = ["", "", "<!-- a -->", "<xy>", "<b></b>", "\u200b", "&shy;", "<i hidden>zz</i>"]
    disguised = "".join(letter + chance.choice(wedges) for letter in text)
    assert read_message(mail.html(disguised)).text == text


@pytest.mark.parametrize(
    ("name", "size", "limit"),
    [
        ("nested multiparts", 10_000, "nesting"),
        ("nested messages", 10_000, "nesting"),
        ("many parts", 10_000, "parts"),
        ("near boundaries", 300_000, "dash-lines"),
        ("many fields", 20_000, "header-fields"),
        ("folded field", 20_000, "field-bytes"),
        ("folded field", 300_000, "header-bytes"),
        ("spaced letters", 1_200_000, "text-bytes"),
        ("spaced letters", limits.MESSAGE_BYTES + 1000, "message-bytes"),
        ("nested tags", 500_000, "markup-tokens"),
        ("distinct styles", 500_000, "styles"),
        ("many rules", 500_000, "style-rules"),
    ],
)
def test_passing_a_limit_is_a_feature(name, size, limit):
    def structure(size):
        return extract_regions(read_message(HOSTILE[name](size)))["structure"].split()

    assert f"limit:{limit}" in structure(size)
    assert f"limit:{limit}" not in structure(size // 100)


def test_hostile_messages_get_a_verdict_within_a_gigabyte(trained):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))

    trained.configure('authserv_ids = ["mx"]\ndeadline_seconds = 10')
    with Daemon(trained, preexec_fn=cap) as daemon:
        for name, build in HOSTILE.items():
            assert mta.scan(daemon.milter, build(1_000_000)).added, name
        assert mta.scan(daemon.milter, HOSTILE["paragraphs"](50_000_000)).added
