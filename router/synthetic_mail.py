"""Render synthetic/GENRE.toml and phrases.toml into messages, which never enter the test set."""

import hashlib
import html
import random
import re
import tomllib
from collections.abc import Iterator
from email.message import EmailMessage
from email.policy import SMTPUTF8
from pathlib import Path
from typing import Any, NamedTuple

from corpus import Mail

from genremilter.features.regions import extract_regions
from genremilter.message.reading import read_message

SYNTHETIC = "synthetic"
PHRASES = "phrases"

_PHRASES_PER_MESSAGE = 4
_USES_OF_A_PHRASE = 3

# For a header that is listed by name alone.
_USUAL_VALUES = {
    "Reply-To": "reply@{domain}",
    "List-Post": "<mailto:list@{domain}>",
    "List-Unsubscribe": "<https://{domain}/unsubscribe>",
    "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
}
_OTHER_VALUE = "<id@{domain}>"
_PLAIN_TEXT = "Content-Type: text/plain; charset=utf-8"


class Written(NamedTuple):
    mail: Mail
    genre: str
    language: str


def read_synthetic() -> Iterator[Written]:
    for path in sorted(Path(__file__).with_name(SYNTHETIC).glob("*.toml")):
        for entry in tomllib.loads(path.read_text(encoding="utf-8"))["message"]:
            yield Written(_mail(SYNTHETIC, _render(entry)), path.stem, entry["language"])


def read_phrases() -> Iterator[Written]:
    """Messages of a few stock phrases each, with no sender."""
    languages = tomllib.loads(Path(__file__).with_name("phrases.toml").read_text(encoding="utf-8"))
    for language, genres in languages.items():
        for genre, listed in genres.items():
            phrases = re.split(r" \| |\n", listed.strip())
            draw = random.Random(language + genre)
            for _ in range(_USES_OF_A_PHRASE):
                draw.shuffle(phrases)
                for at in range(0, len(phrases), _PHRASES_PER_MESSAGE):
                    chosen = phrases[at : at + _PHRASES_PER_MESSAGE]
                    raw = f"Subject: {chosen[0]}\n{_PLAIN_TEXT}\n\n{'. '.join(chosen)}"
                    yield Written(_mail(PHRASES, raw.encode()), genre, language)


def _mail(source: str, raw: bytes) -> Mail:
    return Mail(hashlib.sha256(raw).hexdigest(), source, extract_regions(read_message(raw)))


def _render(entry: dict[str, Any]) -> bytes:
    domain = entry["from"].rpartition("@")[2].rstrip(">")
    lines = [f"From: {entry['from']}", "To: user@example.org", f"Subject: {entry['subject']}"]
    for header in entry["headers"]:
        value = _USUAL_VALUES.get(header, _OTHER_VALUE).format(domain=domain)
        lines.append(header if ":" in header else f"{header}: {value}")
    body = EmailMessage(SMTPUTF8)
    if entry["html"]:
        paragraphs = (f"<p>{html.escape(line)}</p>" for line in entry["text"].splitlines())
        body.set_content("\n".join(paragraphs), "html")
    else:
        body.set_content(entry["text"])
    return "\r\n".join([*lines, ""]).encode() + bytes(body)
