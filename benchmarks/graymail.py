"""Fifty users who disagree about lists and newsletters: python benchmarks/graymail.py [SEED...]"""

import random
import sys
from collections import Counter
from functools import cache

import numpy as np
from corpora import print_table

from community import Delivery, Ours, cost, live
from genremilter.personal.sender import sender_of
from streams import ENTRIES, regions

USERS = [f"user{number}@example.org" for number in range(50)]
READERS = 5
"""Of each list and newsletter. Other mail goes to as many users, drawn anew for each message."""
_FEWEST_ISSUES = 10


@cache
def bulk_senders():
    """By message: the list or newsletter that it came from, if any."""
    senders = [sender_of(each) for each in regions()]
    ham = Counter(
        sender.address
        for sender, each, entry in zip(senders, regions(), ENTRIES, strict=True)
        if not entry.spam and (sender.is_list or "in-reply-to" not in each)
    )
    return [sender.address if ham[sender.address] >= _FEWEST_ISSUES else "" for sender in senders]


def site(seed, noise):
    """Between a tenth and nine tenths of each list's readers do not want it."""
    draw, readers = random.Random(f"tastes {seed}"), {}
    for sender in sorted(set(bulk_senders()) - {""}):
        disliked = draw.uniform(0.1, 0.9)
        readers[sender] = [(user, draw.random() < disliked) for user in draw.sample(USERS, READERS)]

    def deliveries(number, chance):
        anyone = [(user, False) for user in chance.sample(USERS, READERS)]
        for user, dislikes in readers.get(bulk_senders()[number], anyone):
            unwanted = ENTRIES[number].spam or dislikes
            slips = chance.random() < noise
            yield Delivery(number, user, unwanted, unwanted != slips, chance.random())

    return deliveries


def row(noise, seeds):
    shared, layered = (
        np.array([cost(live(Ours(layered), seed, noise, site(seed, noise))) for seed in seeds])
        for layered in (False, True)
    )
    ratio, ratios = layered[:, 0].sum() / shared[:, 0].sum(), layered[:, 0] / shared[:, 0]
    return [
        f"{noise:.0%}",
        *("{:.0f} ({:.0f} lost)".format(*runs.mean(axis=0)) for runs in (shared, layered)),
        f"{ratio:.2f} ({ratios.min():.2f} to {ratios.max():.2f})",
    ]


if __name__ == "__main__":
    seeds = [*map(int, sys.argv[1:])] or [1, 2, 3]
    rows = (row(noise, seeds) for noise in (0, 0.02, 0.05))
    print_table(["Slips", "Shared model alone", "With the layers", "Ratio"], rows)
