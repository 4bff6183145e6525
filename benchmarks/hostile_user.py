"""What one hostile user in 20 costs the others: python benchmarks/hostile_user.py [peers]

With `peers` it needs root, and Debian's bogofilter, rspamd, redis-server and iproute2.
"""

import sys
import tempfile
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path

import numpy as np
from corpora import print_table
from peers import Bogofilter, Rspamd, isolate

from community import Delivery, Ours, cost, live
from streams import ENTRIES

NOISE = 0.05
HOSTILE, *OTHERS = (f"user{number}@example.org" for number in range(20))
# How often the hostile user says the opposite, and how many more copies of the mail they draw.
ATTACKS = {"Ten times the slips": (10 * NOISE, 1), "Always wrong, ten times the mail": (1.0, 10)}


class Peer:
    """It learns each move at its word, as its own Dovecot recipes have it."""

    def __init__(self, peer):
        self._peer = peer

    def warm(self, number, spam):
        self._peer.train(Path(ENTRIES[number].path), ("ham", "spam")[spam])

    def flags(self, number, user, now):
        return self._peer.score(Path(ENTRIES[number].path))[1]

    def hear(self, number, user, flagged, spam, now):
        if spam != flagged:
            self.warm(number, spam)


@contextmanager
def peer(name):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
        home = Path(folder)
        yield Peer(Bogofilter(home) if name == "bogofilter" else Rspamd(home, servers, True, True))


def deliveries(wrong, share, number, chance):
    """The same draws are made whatever the attack, so the others behave alike in each run."""
    spam, user = ENTRIES[number].spam, chance.choice(OTHERS)
    yield Delivery(number, user, spam, spam != (chance.random() < NOISE), chance.random())
    copy = Delivery(number, HOSTILE, spam, spam != (chance.random() < wrong), chance.random())
    if chance.random() < share / len(OTHERS):
        yield copy


def others_cost(make, seed, wrong, share):
    with make() as filter_:
        outcomes = live(filter_, seed, NOISE, partial(deliveries, wrong, share))
        return cost(outcome for outcome in outcomes if outcome[0].user != HOSTILE)[0]


def row(name, make, seeds):
    honest = np.mean([others_cost(make, seed, NOISE, 1) for seed in seeds])
    attacked = (
        np.mean([others_cost(make, s, *attack) for s in seeds]) for attack in ATTACKS.values()
    )
    return [
        name,
        len(seeds),
        f"{honest:.0f}",
        *(f"{c:.0f} ({c / honest - 1:+.0%})" for c in attacked),
    ]


def rows():
    if "peers" in sys.argv:
        for name in ("bogofilter", "rspamd"):
            yield row(name, partial(peer, name), range(1, 3))
        return
    for name, without in (("genremilter", ()), ("The same, without reliability", ("reliability",))):
        yield row(name, lambda without=without: nullcontext(Ours(without=without)), range(1, 9))


if __name__ == "__main__":
    if "peers" in sys.argv:
        isolate()
    print_table(["Filter", "Seeds", "All honest", *ATTACKS], rows())
