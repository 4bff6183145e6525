"""`read_message` turns any bytes into a Message, within the limits. It does not raise."""

import re
from itertools import islice
from typing import NamedTuple

from genremilter.message import limits
from genremilter.message.canonical import SENDER_FIELDS, is_made_up_by_mta, without_filter_tag
from genremilter.message.charsets import decode
from genremilter.message.headers import Fields, decode_words, first, split_header, unfold
from genremilter.message.mime import Part, read_parts
from genremilter.message.page import Link, Page
from genremilter.message.patterns import lazy
from genremilter.message.repairs import repair, single_spaced
from genremilter.message.transfer import with_lf

_SENDER_FIELDS = {name.encode(): name for name in SENDER_FIELDS}
_URL = re.compile(r"://[^\s<>\"]+")
_PLAIN_WORD = lazy(r"\s([^\W\d_]{4,15})(?!\S)")
_PUNCTUATION = lazy(r"[\W_]+")
_TAIL_BYTES = 1024
_WORDS_COMPARED = 30
_FEWEST_WORDS_COMPARED = 5
_DIGEST_TEXT_BYTES = 64 * 1024


class Message(NamedTuple):
    fields: dict[str, str]
    """The topmost value of each field that the sender wrote, unfolded, in the message's order."""
    raw_fields: Fields
    """Every field, whoever added it. These differ between the milter and a mailbox."""
    parts: list[Part]
    subject: str
    text: str
    hidden: str
    markup: str
    links: list[Link]
    images: list[str]
    tricks: set[str]
    limits_passed: set[str]

    @property
    def scan_id(self) -> str:
        return first(self.raw_fields, b"x-genremilter-id").decode("latin-1")

    def digest(self) -> bytes:
        """Identifies the message in every mailbox, and serves as its scan's fingerprint.

        Stores keep digests for good, so what goes into one must never change.
        """
        import hashlib  # Slow to import, and scoring a file does not need it.

        named = (self.fields.get(name, "") for name in ("message-id", "subject"))
        sender = _PUNCTUATION().sub("", self.fields.get("from", "").lower())  # MTAs respell it.
        hashed = hashlib.sha256("\n".join((*named, sender)).encode())
        for part in self.parts:
            hashed.update(part.filename.encode() + part.content[:_DIGEST_TEXT_BYTES])
        return hashed.digest()[:16]


def read_message(raw: bytes) -> Message:
    passed: set[str] = set()
    data = with_lf(raw[: limits.RAW_BYTES])
    if len(data) > limits.MESSAGE_BYTES or len(raw) > limits.RAW_BYTES:
        passed.add("message-bytes")
    end = _end_of_last_line(data, min(len(data), limits.MESSAGE_BYTES))
    raw_fields, body = split_header(data, 0, end, passed)
    parts = read_parts(data, raw_fields, body, end, passed)

    page = Page(passed)
    charset = ""
    alternative = None
    for part in parts:
        charset = charset or part.charset
        if part.content and part.shown:
            _show(part, page)
        elif part.content and part.media_type == "text/plain":
            alternative = alternative or part
    text = page.full_text or page.read_text()
    if alternative:
        _compare_alternative(alternative, text, page)
    fields = _sender_fields(raw_fields, charset)
    subject = repair(fields.get("subject", ""), limits.FIELD_WINDOW, page.tricks)
    hidden = repair(" ".join(page.hidden), limits.HIDDEN_WINDOW, set()) if page.hidden else ""
    markup = single_spaced("".join(page.tags)[: limits.MARKUP_WINDOW]) if page.tags else ""
    page.links.pop("", None)
    links, images, tricks = [*page.links.values()], page.images, page.tricks
    return Message(
        fields, raw_fields, parts, subject, text, hidden, markup, links, images, tricks, passed
    )


def _end_of_last_line(data: bytes, end: int) -> int:
    """As `rstrip` would find it, but without a copy of what may be 10 MB."""
    while data.endswith(b"\n", 0, end):
        start = max(0, end - _TAIL_BYTES)
        end = start + len(data[start:end].rstrip(b"\n"))
    return end


def _sender_fields(raw_fields: Fields, body_charset: str) -> dict[str, str]:
    fields = {}
    for raw_name, values in raw_fields.items():
        if name := _SENDER_FIELDS.get(raw_name):
            fields[name] = unfold(values[0], body_charset)
    if "subject" in fields:
        fields["subject"] = without_filter_tag(decode_words(fields["subject"]))
    if is_made_up_by_mta(fields.get("message-id", "")):
        del fields["message-id"]
    return fields


def _show(part: Part, page: Page) -> None:
    source = decode(part.content, part.charset)
    if part.media_type == "text/html":
        from genremilter.message.markup import read_markup  # Slow to import.

        read_markup(source, page)
        return
    page.seen += (source, "\n")
    for url in islice(_URL.finditer(source), limits.LINK_WINDOW):
        page.add_link("http" + url[0])


def _compare_alternative(plain: Part, text: str, page: Page) -> None:
    """A plain alternative that says something else than the HTML is hidden text."""
    said = decode(plain.content[: limits.TEXT_WINDOW], plain.charset)
    words = [word[1] for word in islice(_PLAIN_WORD().finditer(" " + said), _WORDS_COMPARED)]
    if len(words) < _FEWEST_WORDS_COMPARED:
        return
    drawn = f"{text} {' '.join(page.hidden)[: limits.TEXT_WINDOW]}".lower()
    if sum(word.lower() in drawn for word in words) < len(words) / 2:
        page.tricks.add("alternatives-disagree")
        page.hidden.append(said)
