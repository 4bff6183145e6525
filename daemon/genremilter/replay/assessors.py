"""The labels that people gave each message, read from a file or simulated."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from genremilter.errors import Problem
from genremilter.replay.index import Entry, require_one_per_line
from genremilter.replay.lines import LABELS, label_word, numbered_lines, unexpected
from genremilter.replay.published import NOISE_PERCENT

_WORD = re.compile(r"[^\s,;\"]+")


class Votes(NamedTuple):
    spam: int
    ham: int

    @classmethod
    def of(cls, labels: Sequence[bool | None]) -> "Votes":
        return cls(labels.count(True), labels.count(False))

    def draw(self, count: int, chance: random.Random) -> list[bool]:
        return chance.sample((True, False), count, counts=self)


class Noise(NamedTuple):
    uniform_rate: float | None
    """None for the paper's rates by genre and class."""

    def rate(self, genre: str, spam: bool) -> float:
        by_genre = NOISE_PERCENT[genre][label_word(spam)] / 100
        return by_genre if self.uniform_rate is None else self.uniform_rate

    def __str__(self) -> str:
        if self.uniform_rate is None:
            return "at the paper's rate for the message's class and routed genre"
        return f"at a rate of {100 * self.uniform_rate:g}%"


@dataclass
class Panel:
    """Labels the lines of an index. As in the paper, one vote on each is drawn to train on.

    Without `given` votes, `size` assessors each give the index's label, flipped by any `noise`.
    A line's draws depend on the seed and its number alone, so every command gets the same labels.
    """

    entries: Sequence[Entry]
    seed: int
    given: Sequence[Votes] | None = None
    noise: Noise | None = None
    size: int = 1

    def __post_init__(self) -> None:
        self.votes = [Votes(0, 0)] * len(self.entries)
        self.labels: list[bool | None] = [None] * len(self.entries)

    def label(self, number: int, genre: str) -> bool | None:
        """The training label of a line, if it has one. It is kept, as are the votes."""
        entry, chance = self.entries[number], random.Random(f"panel {self.seed} {number}")
        if self.given:
            votes = self.given[number]
            label = votes.draw(1, chance)[0] if any(votes) else None
        else:
            rate = self.noise.rate(genre, entry.spam) if self.noise else 0
            said = [entry.spam != (chance.random() < rate) for _ in range(self.size)]
            votes, label = Votes.of(said), said[0]
        self.votes[number], self.labels[number] = votes, label if entry.trained else None
        return self.labels[number]


def read_assessors(file: Path, entries: Sequence[Entry]) -> list[Votes]:
    """The votes on each index line. Lines hold labels and a path, or else go with the index's."""
    names = {entry.name for entry in entries}
    named: dict[str, list[bool | None]] = defaultdict(list)
    in_order: list[Votes] = []
    for number, line in numbered_lines(file):
        name, words = _path_and_words(line, names)
        labels = [LABELS[word.lower()] for word in words if word.lower() in LABELS]
        if not (name or labels) and not (words and (named or in_order)):
            continue  # A spreadsheet's empty row, or its headings.
        for word in words:
            if word.lower() not in LABELS:
                expected = "spam, ham or none" if name else "labels, and a path as the index has it"
                raise unexpected(file, number, expected, word if name else line)
        if in_order if name else named:
            raise Problem(f"{file}:{number}: either every line names its message, or none does")
        if name:
            named[name] += labels
        else:
            in_order.append(Votes.of(labels))
    if named:
        return [Votes.of(named[entry.name]) for entry in entries]
    require_one_per_line(file, len(in_order), len(entries), "lines of labels")
    return in_order


def _path_and_words(line: str, names: set[str]) -> tuple[str, list[str]]:
    """A path may hold spaces, commas and the word "spam", so it is found by being in the index."""
    words = list(_WORD.finditer(line))
    for first, start in enumerate(words):
        for last in reversed(range(first, len(words))):
            if (name := line[start.start() : words[last].end()]) in names:
                return name, [word[0] for word in (*words[:first], *words[last + 1 :])]
        if start[0].lower() not in LABELS:
            break
    return "", [word[0] for word in words]
