"""`read_message` turns any bytes into a Message, within the limits. It does not raise."""

import hashlib
import re
from dataclasses import dataclass
from itertools import islice

from genremilter.message import limits
from genremilter.message.canonical import SENDER_FIELDS, is_made_up_by_mta, without_filter_tag
from genremilter.message.charsets import decode
from genremilter.message.headers import Fields, decode_words, first, split_header, unfold
from genremilter.message.mime import Part, read_parts
from genremilter.message.page import Link, Page
from genremilter.message.repairs import repair

_SENDER_FIELDS = {name.encode(): name for name in SENDER_FIELDS}
_URL = re.compile(r"://[^\s<>\"]+")
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_]{4,15}(?!\S)")
_PUNCTUATION = re.compile(r"[\W_]+")
_WORDS_COMPARED = 30
_FEWEST_WORDS_COMPARED = 5
_DIGEST_TEXT_BYTES = 64 * 1024


@dataclass(slots=True)
class Message:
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
        named = (self.fields.get(name, "") for name in ("message-id", "subject"))
        sender = _PUNCTUATION.sub("", self.fields.get("from", "").lower())  # MTAs respell it.
        hashed = hashlib.sha256("\n".join((*named, sender)).encode())
        for part in self.parts:
            hashed.update(part.filename.encode() + part.content[:_DIGEST_TEXT_BYTES])
        return hashed.digest()[:16]


def read_message(raw: bytes) -> Message:
    passed: set[str] = set()
    data = raw[: limits.RAW_BYTES]
    data = data.replace(b"\r\n", b"\n") if b"\r" in data else data
    if len(data) > limits.MESSAGE_BYTES or len(raw) > limits.RAW_BYTES:
        passed.add("message-bytes")
    data = data[: limits.MESSAGE_BYTES].rstrip(b"\n")
    raw_fields, body = split_header(data, 0, len(data), passed)
    parts = read_parts(data, raw_fields, body, passed)
    fields = _sender_fields(raw_fields, next((part.charset for part in parts if part.charset), ""))

    page = Page(passed)
    for part in parts:
        if part.content and part.shown:
            _show(part, page)
    text = page.full_text or page.read_text()
    for part in parts:
        if part.content and not part.shown and part.media_type == "text/plain":
            _compare_alternative(part, text, page)
            break
    return Message(
        fields,
        raw_fields,
        parts,
        subject=repair(fields.get("subject", ""), limits.FIELD_WINDOW, page.tricks),
        text=text,
        hidden=repair(" ".join(page.hidden), limits.HIDDEN_WINDOW, set()) if page.hidden else "",
        markup=" ".join("".join(page.tags)[: limits.MARKUP_WINDOW].split()),
        links=[link for link in page.links.values() if link.url],
        images=page.images,
        tricks=page.tricks,
        limits_passed=passed,
    )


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
    if "://" in source:
        for url in islice(_URL.finditer(source), limits.LINK_WINDOW):
            page.add_link("http" + url[0])


def _compare_alternative(plain: Part, text: str, page: Page) -> None:
    """A plain alternative that says something else than the HTML is hidden text."""
    said = decode(plain.content[: limits.TEXT_WINDOW], plain.charset)
    words = [word[0].lower() for word in islice(_PLAIN_WORD.finditer(said), _WORDS_COMPARED)]
    drawn = f"{text} {' '.join(page.hidden)[: limits.TEXT_WINDOW]}".lower()
    if (
        len(words) >= _FEWEST_WORDS_COMPARED
        and sum(word in drawn for word in words) < len(words) / 2
    ):
        page.tricks.add("alternatives-disagree")
        page.hidden.append(said)
