"""The genre labels. A model gave each one after reading the message; see docs/genres.md."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class Label(NamedTuple):
    digest: str
    genre: str
    side: str
    picked: str
    """`random`, `search` or `uncertainty`."""


def _file(side: str) -> Path:
    return Path(__file__).with_name(f"labels-{side}.tsv")


def read_labels(side: str) -> list[Label]:
    """The labels of the `training` or the `test` side, in the order they were given."""
    with _file(side).open() as file:
        return [Label(**row) for row in csv.DictReader(file, delimiter="\t")]


def append_labels(labels: Iterable[Label]) -> None:
    for label in labels:
        with _file(label.side).open("a") as file:
            print(*label, sep="\t", file=file)
