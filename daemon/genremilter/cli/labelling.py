"""Ask for the genre of the message that the router is least sure of, again and again."""

import textwrap

from genremilter.cli.terminal import printable
from genremilter.features.regions import Regions
from genremilter.feedback.site_router import adapted_router
from genremilter.model.router import GENRES
from genremilter.scoring import genre_features
from genremilter.store.database import Database
from genremilter.store.genre_labels import (
    GenreLabel,
    add_genre_label,
    drop_genre_label,
    read_genre_labels,
)

_SHOWN_LENGTH = 600
_COMMANDS = {"m": "more", "k": "skip", "u": "undo", "q": "quit"}
_ANSWERS = {
    **{str(number): genre for number, genre in enumerate(GENRES, 1)},
    **_COMMANDS,
    **{word: word for word in (*GENRES, *_COMMANDS.values())},
}
_MENU = "  ".join(f"{key} {word}" for key, word in _ANSWERS.items() if key != word)


def label_genres(database: Database, pool: dict[bytes, Regions]) -> int:
    """Each answer is stored at once, so the next run resumes. Returns how many labels there are."""
    with database.reading() as connection:
        labels = read_genre_labels(connection)
    labelled = {label.digest for label in labels}
    features = {digest: genre_features(pool[digest]) for digest in pool if digest not in labelled}
    undone: bytes | None = None
    while features:
        router = adapted_router(labels)
        digest = undone or max(features, key=lambda each: router.uncertainty(features[each]))
        answer, undone = _ask(pool[digest], len(labels)), None
        if answer == "quit":
            return len(labels)
        if answer != "undo":
            del features[digest]
        with database.writing() as connection:
            if answer in GENRES:
                labels.append(GenreLabel(digest, pool[digest], answer))
                add_genre_label(connection, labels[-1])
            elif answer == "undo" and labels:
                undone, regions, _ = labels.pop()
                drop_genre_label(connection, undone)
                pool[undone], features[undone] = regions, genre_features(regions)
    print("No message is left to label.")
    return len(labels)


def _ask(regions: Regions, labelled: int) -> str:
    """The router's guess is not shown, so that it cannot sway the answer."""
    print(f"\n--- {labelled} labelled so far")
    sender = "{} <{}@{}>".format(
        *(regions.get(f"from-{n}", "") for n in ("name", "local", "domain"))
    )
    for name, value in (
        ("From", sender),
        ("Subject", regions.get("subject")),
        ("List", regions.get("list-id")),
    ):
        if value:
            print(f"{name}: {printable(value.strip())}")
    text = regions.get("text", "")
    print(textwrap.fill(printable(text[:_SHOWN_LENGTH]), 100))
    while True:
        try:
            answer = _ANSWERS.get(input(f"\n{_MENU}\n> ").strip().lower())
        except EOFError:
            return "quit"
        if answer == "more":
            print(textwrap.fill(printable(text[_SHOWN_LENGTH:]) or "That was all.", 100))
        elif answer:
            return answer
