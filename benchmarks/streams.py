"""Replay the SpamAssassin corpus many times over, from messages that are read only once."""

import random
from functools import cache
from typing import NamedTuple

import numpy as np
from corpora import ARRIVAL, LABELS, SHUFFLED
from noisy_labels import GENRE_RATES, UNIFORM_RATE, rough_genre

from genremilter.features.regions import extract_regions, with_opening
from genremilter.message.mailboxes import read_file
from genremilter.message.reading import read_message
from genremilter.replay.index import read_index, read_labels
from genremilter.replay.loop import replay
from genremilter.replay.measures import measure
from genremilter.replay.users import Labeller, Mover
from genremilter.settings import Settings

NOISES = ("clean", "uniform", "genre")
NOISE_HEADINGS = ("Clean", "5% flipped", "Flipped by genre")
POLICY = Settings().policy
ENTRIES = read_index(ARRIVAL)


class Stream(NamedTuple):
    order: list
    """Indexes into ENTRIES."""
    labels: list
    user: tuple | None
    """The Mover's warm start, attention and seed, or None for a label on every message."""


@cache
def regions():
    messages = (read_message(read_file(entry.path)) for entry in ENTRIES)
    return [with_opening(extract_regions(message), message) for message in messages]


@cache
def _rates(number):
    return GENRE_RATES[rough_genre(read_file(ENTRIES[number].path))]


def _flipped(order, noise, seed):
    chance = random.Random(seed)

    def rate(number):
        if noise == "genre":
            return _rates(number)["spam" if ENTRIES[number].spam else "ham"]
        return UNIFORM_RATE if noise == "uniform" else 0

    return [ENTRIES[number].spam != (chance.random() < rate(number)) for number in order]


def stream(noise, moves, seed=None, warm_start=1000, attention=1.0):
    """Without a seed, the corpus's own order and label files. Moves go with a shuffled order."""
    user = (warm_start, attention, seed or 1) if moves else None
    order = list(range(len(ENTRIES)))
    if seed:
        if moves:
            random.Random(seed).shuffle(order)
        return Stream(order, _flipped(order, noise, seed + 1000), user)
    if moves:
        numbers = {entry.name: number for number, entry in enumerate(ENTRIES)}
        order = [numbers[entry.name] for entry in read_index(SHUFFLED)]
    if noise == "clean":
        return Stream(order, _flipped(order, noise, 0), user)
    return Stream(order, read_labels(LABELS / ("shuffled-" * moves + noise), len(order)), user)


class Run:
    def __init__(self, method, examples, stream):
        user = Mover(*stream.user) if stream.user else Labeller()
        in_order = (examples[number] for number in stream.order)
        self.verdicts = list(replay(in_order, stream.labels, method, user, POLICY))
        self.gold = [ENTRIES[number].spam for number in stream.order[user.unjudged :]]
        self.measures = measure(self.gold, self.verdicts, POLICY.cost_ratio)
        self.method = method

    def __str__(self):
        return f"{self.measures.one_minus_auc_percent:.3f} / {self.measures.cost_per_1000:.0f}"


def mean(runs):
    auc_loss = np.mean([run.measures.one_minus_auc_percent for run in runs])
    return f"{auc_loss:.3f} / {np.mean([run.measures.cost_per_1000 for run in runs]):.0f}"
