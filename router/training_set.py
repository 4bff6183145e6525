"""Turn labelled mail into the router's examples: cut the accidents, vary the headers, weigh."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from corpus import Mail, read_corpora
from labels import read_labels
from synthetic_mail import PHRASES, SYNTHETIC, read_phrases, read_synthetic

from genremilter.features.regions import Regions
from genremilter.features.routing import facts
from genremilter.model.router import GENRES, Router
from genremilter.model.router_training import Example, train_router
from genremilter.scoring import genre_features

# Written mail is all that the router knows of most present-day genres, and there is little of it.
_IMPORTANCE = {SYNTHETIC: 5.0, PHRASES: 4.0}
_NEWSLETTER_IMPORTANCE = 3.0  # The real ones come from few senders.
_FULLY_COUNTED_PER_SENDER = 5
_SHORT_TEXT = 400
_LIST_FIELDS = ("list-post", "mailing-list", "x-mailing-list", "x-beenthere", "list-id")
_BULK_FIELDS = (*_LIST_FIELDS, "list-unsubscribe", "auto-submitted")
# What each genre carries today, if anything. In the corpora, List-Unsubscribe marks only the year.
_USUAL_FIELDS = {
    "advertising": ("", "list-unsubscribe", "list-unsubscribe", "list-id"),
    "newsletter": ("", "list-unsubscribe", "list-unsubscribe", "list-id"),
    "scam": ("", "", "list-unsubscribe"),
    "transactional": ("", "", "", "list-unsubscribe", "list-unsubscribe", "list-id"),
}
# Gateways and services tag subjects today. In the corpora, only lists do.
_TAGS = ("EXTERNAL", "External", "EXT")
_TAGGED_SHARE = 0.1
_WORDED_REGIONS = ("from-name", "from-local", "subject", "text")


class Labelled(NamedTuple):
    mail: Mail
    genre: str


def read_labelled(corpora: Path, side: str) -> list[Labelled]:
    labels = read_labels(side)
    mails = read_corpora(corpora, {label.digest for label in labels})
    return [Labelled(mails[label.digest], label.genre) for label in labels]


def read_written() -> list[Labelled]:
    return [Labelled(one.mail, one.genre) for one in (*read_synthetic(), *read_phrases())]


def as_received(labelled: Sequence[Labelled]) -> list[Example]:
    """Examples to measure on: nothing is cut from them."""
    return [(genre_features(mail.regions), GENRES.index(genre)) for mail, genre in labelled]


def train(labelled: Sequence[Labelled]) -> Router:
    senders = Counter((mail.regions.get("from-domain"), genre) for mail, genre in labelled)
    examples: list[Example] = []
    importance: list[float] = []
    for mail, genre in labelled:
        # A sender's hundredth message teaches its habits, not its genre.
        sent = senders[mail.regions.get("from-domain"), genre]
        share = min(1, _FULLY_COUNTED_PER_SENDER / sent) ** 0.5
        share *= _NEWSLETTER_IMPORTANCE if genre == "newsletter" else 1
        share = _IMPORTANCE.get(mail.source, share)
        regions = without_accidents(mail.regions)
        if "blank" in facts(regions) and "blank" not in facts(mail.regions):
            continue  # It was nothing but accidents, and would teach that blank mail has a genre.
        for variant in (regions, _as_sent_otherwise(regions, genre, random.Random(mail.digest))):
            examples.append((genre_features(variant), GENRES.index(genre)))
            importance.append(share / 2)
    return train_router(examples, importance)


def without_accidents(regions: Regions) -> Regions:
    return regions | {name: _cut(regions[name]) for name in _WORDED_REGIONS if name in regions}


@cache
def _cut(text: str) -> str:
    return " ".join(_accidents().sub(" ", text).split())


@cache
def _accidents() -> re.Pattern[str]:
    lines = Path(__file__).with_name("accidents.txt").read_text().splitlines()
    return re.compile("|".join(line for line in lines if line and line[0] != "#"), re.I)


def _as_sent_otherwise(regions: Regions, genre: str, draw: random.Random) -> Regions:
    """The message as another sender might have sent it in another decade."""
    other = {name: text for name, text in regions.items() if not name.startswith("from-")}
    if genre == "listserv":
        return other
    other = {name: text for name, text in other.items() if name not in _BULK_FIELDS}
    other["text"] = other["text"][:_SHORT_TEXT]
    if field := draw.choice(_USUAL_FIELDS.get(genre, ("",))):
        other[field] = ""
    if draw.random() < _TAGGED_SHARE:
        other["subject"] = f"[{draw.choice(_TAGS)}] {other['subject']}"
    return other
