"""What each region holds, and how it is hashed."""

import subprocess
import sys
from ipaddress import ip_address

import pytest
from publicsuffixlist import PublicSuffixList

from genremilter.features.domains import registered_domain, suffix_list
from genremilter.features.envelope import Envelope
from genremilter.features.hashing import Grams, distinct_slots, hash_words
from genremilter.features.regions import extract_regions
from genremilter.message.reading import read_message
from rig import mail

IMAGE = "Content-Type: image/png\n\nAAAA"


def regions(raw, *context):
    return extract_regions(read_message(raw), *context)


def test_addresses_are_split():
    found = regions(
        b'From: "Lee, Ann" <Ann@Mail.Example.NET>\nTo: a@x.example (Al), B <b@y.example>\n'
    )
    assert [found[f"from-{piece}"] for piece in ("name", "local", "domain")] == [
        "Lee, Ann",
        "ann",
        "mail.example.net",
    ]
    assert [found[f"to-{piece}"] for piece in ("name", "local", "domain")] == [
        "Al B",
        "a b",
        "x.example y.example",
    ]
    assert found["fields"] == "from to"


def test_links_by_registered_domain():
    page = (
        "<a href='https://a.b.shop.co.uk:8080/x'>x</a><a href='HTTP://bank.com@%65vil.org/'>y</a>"
        "<img src='//cdn.pics.net/1'><a href='mailto:a@b.com'>z</a>"
    )
    assert regions(mail.html(page))["hosts"] == "link:shop.co.uk link:evil.org image:pics.net"
    assert regions(mail.message("(see https://docs.example.org)."))["hosts"] == "link:example.org"


@pytest.mark.parametrize(
    ("raw", "signs"),
    [
        (mail.html("<a href='http://evil.org/'><b>bank</b>.com</a>"), "link-names-another-domain"),
        (mail.html("<a href='http://a.bank.com/'>https://www.bank.com/x</a>"), ""),
        (mail.html("<a href='http://bank.com/'>report.pdf</a>"), ""),
        (mail.html("<a href='http://a@192.0.2.1/'>x</a>"), "link-to-address link-with-user"),
        (b'From: "help@bank.com" <a@evil.org>\n', "name-names-another-domain"),
        (b"From: Bank.com <a@mail.bank.com>\nReply-To: A@mail.bank.com\n", ""),
        (mail.message(header="Reply-To: x@other.org\n"), "reply-to-another-domain"),
        (mail.message(header="Reply-To: x@help.example.net\n"), "reply-to-another-address"),
        (mail.html("<img src=a.png>"), "image-only"),
        (mail.multipart(IMAGE), "image-only"),
        (mail.multipart("\n" + "Our holiday photos. " * 10, IMAGE), ""),
        (mail.message(subject="Fwd: hello"), "forwarded"),
        (mail.multipart("Content-Type: message/rfc822\n\nSubject: x\n\ny"), "forwarded"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
def test_signs(raw, signs):
    assert regions(raw)["signs"] == signs


def test_plain_alternative_that_disagrees_is_hidden_text():
    said = "minutes from our last meeting about next budget"

    def both(page):
        html = f"Content-Type: text/html\n\n<p>{page}"
        return regions(mail.multipart(f"\n{said}", html, subtype="alternative"))

    assert (both(said)["tricks"], both(said)["hidden"]) == ("", "")
    assert (both("pills")["tricks"], both("pills")["hidden"]) == ("alternatives-disagree", said)


def test_attachments_types_and_lengths():
    found = regions(
        mail.multipart("\nhi", "Content-Type: application/zip; name=Pay.ZIP\n\n" + "A" * 3000)
    )
    assert found["attachments"] == "Pay.ZIP"
    assert found["structure"] == "application/zip file:zip multipart/mixed text/plain"
    assert {"application/zip~11", "application/zip=92"} < set(found["lengths"].split())


def test_envelope_changes_its_own_region_only():
    envelope = Envelope(ip_address("192.0.2.77"), "Mail.Example.com", "a b@x.example.net")
    live, file = regions(mail.message(), envelope), regions(mail.message())
    assert live.pop("envelope").split() == [
        "network:192.0.2", "network:192.0", "helo:example.com",
        "sender:a_b@x.example.net", "sender-domain:example.net",
    ]  # fmt: skip
    assert file.pop("envelope") == "" and live == file


def test_only_the_sites_own_verifier_is_believed():
    raw = mail.message(
        header="Authentication-Results: mx.example.org.evil.example; dmarc=pass\n"
        'Authentication-Results: MX.example.org; spf=fail (said; dmarc=pass) x="; dmarc=pass"\n'
        "Authentication-Results: mx.example.org 1;\n\tdkim=pass header.d=a.shop.example;"
        " dkim=fail\n"
        "Authentication-Results: mx.example.org; spf=pass\n"
    )
    assert regions(raw)["authentication"] == ""
    believed = regions(raw, None, ["mx.example.org"])["authentication"]
    assert believed == "spf:fail dkim:pass dkim-domain:shop.example dkim:fail"


def slots(found, *selection, **options):
    return set(distinct_slots(Grams(*selection, **options).hashes(found), 22).tolist())


@pytest.mark.parametrize("size", [2, 3, 4])
def test_regions_are_hashed_apart(size):
    found = {"subject": "abcdef", "text": "abcdef"}
    subject, text = slots(found, ["subject"], size=size), slots(found, ["text"], size=size)
    assert not subject & text
    assert len(subject) >= 6 + size - 1
    assert slots(found, ["subject", "text"], size=size) == subject | text


def test_shape_keeps_only_case_digits_and_punctuation():
    shapes = [
        slots({"subject": text}, [], ["subject"])
        for text in ("WIN $50 now!", "GET $99 off!", "Win $50 now!")
    ]
    assert shapes[0] == shapes[1] != shapes[2]


def test_words_ignore_case_and_repeats_and_split_unspaced_scripts():
    def hashes(text):
        return hash_words({"text": text}, ["text"]).tolist()

    assert hashes("Über, ÜBER «alles»") == hashes("über alles")
    assert set(hashes("开会")) < set(hashes("明天开会。"))


def test_registered_domains_agree_with_the_library_under_every_rule():
    library = PublicSuffixList()
    for rule in map(bytes.decode, suffix_list()):
        suffix = rule.lstrip("!").replace("*", "any")
        for name in {suffix, suffix.encode("idna").decode(), suffix.partition(".")[2] or "other"}:
            for host in (name, f"a.{name}", f"B.a.{name}", f"c..{name}"):
                expected = library.privatesuffix(host) if host.count(".") > 1 else None
                assert registered_domain(host) == (expected or host)


def test_slow_imports_wait_for_html_or_a_preload():
    check = """
import sys
from genremilter.features.regions import extract_regions, preload, read_message
slow = {"turbohtml", "webcolors", "publicsuffixlist"}
extract_regions(read_message(b"From: a@b.example\\n\\nHello"))
assert slow.isdisjoint(sys.modules)
preload()
assert slow.issubset(sys.modules)
"""
    subprocess.run([sys.executable, "-c", check], check=True)
