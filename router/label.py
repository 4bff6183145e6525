"""Pick unlabelled messages to read, and record their genres by docs/labelling-guide.md.

    python router/label.py uncertainty 100        prints a batch from the training side
    python router/label.py search 20 --pattern 'receipt|invoice'
    python router/label.py record uncertainty     reads lines of "DIGEST GENRE"

A batch shows neither a message's folder nor the router's guess, and one message of a campaign.
The test side is frozen, so nothing here touches it.
"""

import argparse
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from corpus import DEFAULT_CORPORA, Mail, read_corpora
from labels import Label, append_labels, read_labels
from split import KEY_LENGTH, read_split
from training_set import read_labelled, read_written, train

from genremilter.features.routing import facts
from genremilter.model.router import GENRES
from genremilter.scoring import genre_features

_PICKS = ("random", "search", "uncertainty")
_TEXT_SHOWN = 250


def _unlabelled(mails: Iterable[Mail]) -> Iterator[Mail]:
    places = read_split()
    seen = {places[label.digest[:KEY_LENGTH]].campaign for label in read_labels("training")}
    for mail in mails:
        place = places[mail.digest[:KEY_LENGTH]]
        if place.side == "training" and place.campaign not in seen:
            seen.add(place.campaign)
            yield mail


def show(options: argparse.Namespace) -> None:
    mails = list(read_corpora(options.corpora).values())  # By digest, which is a random order.
    if options.command == "search":
        pattern = re.compile(options.pattern, re.I)
        mails = [mail for mail in mails if any(map(pattern.search, mail.regions.values()))]
    elif options.command == "uncertainty":
        router = train(read_labelled(options.corpora, "training") + read_written())
        mails.sort(key=lambda mail: -router.uncertainty(genre_features(mail.regions)))
    for mail in islice(_unlabelled(mails), options.count):
        get = mail.regions.get
        sender = f"{get('from-name', '')} {get('from-local', '')}@{get('from-domain', '')}"
        shown = (sender, facts(mail.regions)[0], get("subject"), get("text", "")[:_TEXT_SHOWN])
        print(mail.digest[:KEY_LENGTH], *shown, sep=" | ")


def record(options: argparse.Namespace) -> None:
    waiting = {mail.digest[:KEY_LENGTH]: mail for mail in read_corpora(options.corpora).values()}
    for label in (*read_labels("training"), *read_labels("test")):
        del waiting[label.digest[:KEY_LENGTH]]
    places = read_split()
    for line in sys.stdin:
        key, _, genre = line.strip().partition(" ")
        if key not in waiting or places[key].side != "training" or genre not in GENRES:
            raise SystemExit(f"not an unlabelled training message and a genre: {line.strip()}")
        append_labels([Label(waiting.pop(key).digest, genre, "training", options.picked)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--corpora", type=Path, default=DEFAULT_CORPORA)
    commands = parser.add_subparsers(dest="command", required=True)
    for pick in _PICKS:
        command = commands.add_parser(pick)
        command.add_argument("count", type=int)
        if pick == "search":
            command.add_argument("--pattern", required=True)
    commands.add_parser("record").add_argument("picked", choices=_PICKS)
    arguments = parser.parse_args()
    (record if arguments.command == "record" else show)(arguments)
