"""Broken MIME reads as in a mail client."""

import base64

import pytest

from genremilter.message.reading import read_message
from rig import mail

BASE64 = "Content-Transfer-Encoding: base64\n"


def text(raw):
    assert read_message(raw.replace(b"\n", b"\r\n")).text == read_message(raw).text
    return read_message(raw).text


def test_missing_closing_boundary_keeps_text():
    assert text(mail.multipart("\none", "\ntwo", closed=False)) == "one two"


def test_line_that_only_resembles_a_boundary_keeps_text():
    assert text(mail.multipart("\none\n--b2\n--b--x\n --b\ntwo")) == "one --b2 --b--x --b two"


def test_boundary_with_trailing_space_or_odd_characters():
    assert (
        text(mail.message("--b \t\n\none\n--b-- \nlost", kind="multipart/mixed; boundary=b"))
        == "one"
    )
    assert text(mail.multipart("\none", boundary="=_(a;b)+ c")) == "one"
    assert text(mail.message("--=_a\n\none", kind="multipart/mixed;\n\tboundary==_a")) == "one"


def test_duplicate_boundary_parameter_keeps_text():
    for kind in (
        "multipart/mixed; boundary=a; boundary=b",
        "multipart/mixed; boundary=b; boundary=a",
    ):
        assert text(mail.message("--b\n\none\n--b--", kind=kind)) == "one"


@pytest.mark.parametrize(
    "kind", ["", "garbage", "text", "/;", "multipart/mixed", "multipart/x; boundary=z"]
)
def test_invalid_content_type_keeps_text(kind):
    assert text(mail.message("one", kind=kind)) == "one"


def test_part_without_a_blank_line_keeps_text():
    assert (
        text(mail.multipart("Content-Type: text/plain\none two", "no header here"))
        == "one two no header here"
    )


def test_outer_boundary_ends_an_unclosed_inner_multipart():
    inner = "Content-Type: multipart/mixed; boundary=b2\n\n--b2\n\none"
    assert text(mail.multipart(inner, "\ntwo")) == "one two"


def test_preamble_epilogue_and_attachments_are_not_seen():
    body = "before\n--b\n\none\n--b\nContent-Disposition: attachment\n\nattached\n--b--\nafter"
    assert text(mail.message(body, kind="multipart/mixed; boundary=b")) == "one"


@pytest.mark.parametrize(
    "encoded", ["b25lIHR3bw", "b25l!IH*R3\n\tbw==", "b24=\nZSB0d28=", "=b25lIHR3bw===Z"]
)
def test_unpadded_or_dirty_base64(encoded):
    assert text(mail.message(encoded, header=BASE64)) == "one two"


def test_broken_quoted_printable():
    header = "Content-Transfer-Encoding: Quoted-Printable\n"
    assert text(mail.message("caf=c3=A9 o= \nne =ZZ 5=", header=header)) == "café one =ZZ 5"


def test_forwarded_message_is_read_even_if_encoded():
    inner = mail.message("inner")
    assert (
        text(mail.multipart("\nouter", f"Content-Type: message/rfc822\n\n{inner.decode()}"))
        == "outer inner"
    )
    encoded = f"Content-Type: message/rfc822\n{BASE64}\n{base64.b64encode(inner).decode()}"
    assert text(mail.multipart(encoded)) == "inner"


def test_reader_sees_the_html_alternative_only():
    plain, page = "\nplain", "Content-Type: text/html\n\n<p>rich"
    for parts in ((plain, page), (page, plain), (plain, page, "Content-Type: text/calendar\n\nX")):
        assert text(mail.multipart(*parts, subtype="alternative")) == "rich"


@pytest.mark.parametrize(
    ("written", "charset"),
    [
        ("Grüße".encode(), "koi8-r"),
        ("Grüße".encode("latin-1"), "unknown"),
        (b"=?ISO-8859-1?Q?Gr=FC=DFe?=", "utf-8"),
        (b"=?utf-8?b?R3LD?=\n =?UTF-8?B?vMOfZQ?=", "utf-8"),
        (b"Gr=?latin1*de?q?=FC?= =?utf-8?q?=C3=9F?=e", "utf-8"),
    ],
)
def test_subject(written, charset):
    raw = mail.message(subject="@", kind=f"text/plain; charset={charset}")
    assert read_message(raw.replace(b": @", b": " + written)).subject == "Grüße"


def test_raw_header_takes_the_bodys_charset():
    raw = mail.message(subject="@", kind="text/plain; charset=koi8-r")
    assert read_message(raw.replace(b": @", ": Привет".encode("koi8-r"))).subject == "Привет"


@pytest.mark.parametrize("label", ["no-such", "", "base64", "idna", "iso-2022-kr", "utf-7", "\0"])
def test_odd_charset_label_keeps_text(label):
    assert text(mail.message("one", kind=f"text/plain; charset={label}")) == "one"


@pytest.mark.parametrize(
    "naming",
    [
        'Content-Disposition: attachment; filename="=?utf-8?q?gr=C3=BC=C3=9F.exe?="',
        "Content-Disposition: attachment; filename*0*=latin1'de'gr%FC; filename*1*=%DF.exe",
        "Content-Type: application/x-msdownload; name=grüß.exe",
    ],
)
def test_attachment_name(naming):
    assert read_message(mail.multipart(f"{naming}\n\nTVo=")).parts[1].filename == "grüß.exe"


@pytest.mark.parametrize("filler", ["QUJD" * 19, "a-b", "-" * 1500])
def test_boundaries_are_found_wherever_they_fall(filler):
    for lines in range(0, 600, 7):
        attachment = "Content-Type: image/png\n\n" + f"{filler}\n" * lines
        raw = mail.multipart("\nbefore", attachment, "\nafter") + b"\n" * 5 * lines
        assert read_message(raw).text == "before after"
