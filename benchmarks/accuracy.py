"""Accuracy on the SpamAssassin corpus: python benchmarks/accuracy.py [TABLE...]

Cells are (1-AUC)% / cost per 1,000 messages.
"""

import sys
from collections import Counter
from functools import cache
from itertools import pairwise

import numpy as np
from corpora import CHECKOUT, CORPORA, print_table

from genremilter.features.regions import FEATURE_VERSION
from genremilter.features.vectors import TABLE_BITS
from genremilter.model.arrays import Arrays
from genremilter.model.decision import probability
from genremilter.model.ensemble import Ensemble
from genremilter.model.noise_estimates import estimate_noise
from genremilter.model.router import GENRES
from genremilter.replay.methods import new_method
from genremilter.scoring import Encoder, shipped_router
from streams import ENTRIES, NOISE_HEADINGS, NOISES, POLICY, Run, mean, regions, stream

# None of these chose a default.
SEEDS = range(101, 106)
CELLS = [(noise, moves) for moves in (False, True) for noise in NOISES]
CELL_HEADINGS = [*NOISE_HEADINGS, *(f"Moves, {heading.lower()}" for heading in NOISE_HEADINGS)]
FAMILIES = {
    "subject": ("subject",),
    "addresses": ("from-", "to-", "cc-", "reply-to-", "sender"),
    "other header fields": ("message-id", "x-mailer", "user-agent", "content-type", "list-id"),
    "which fields occur": ("fields",),
    "text": ("text",),
    "markup": ("markup",),
    "links": ("links", "hosts"),
    "structure": ("structure", "lengths", "attachments"),
    "tricks and signs": ("tricks", "signs"),
}  # fmt: skip


@cache
def foreign_router():
    """The shipped router has seen genre labels on this corpus. This one has seen none of it."""
    sys.path.append(str(CHECKOUT / "router"))
    from corpus import SOURCES
    from training_set import read_labelled, read_written, train

    labelled = [
        one
        for one in read_labelled(CORPORA, "training")
        if "spamassassin" not in SOURCES[one.mail.source]
    ]
    return train(labelled + read_written()).to_bytes(FEATURE_VERSION)


@cache
def examples(router, method="default"):
    encoder, _ = new_method(method, router, POLICY)
    return [encoder.encode(each) for each in regions()]


@cache
def run(*cell, router=None, without=(), **options):
    method = Ensemble(Arrays(), TABLE_BITS, without)
    done = Run(method, examples(router or shipped_router()), stream(*cell, **options))
    done.noise, done.method = estimate_noise(method.noise), None
    return done


def methods():
    def row(name):
        encoded = examples(shipped_router(), name)
        fresh = (new_method(name, shipped_router(), POLICY)[1] for _ in CELLS)
        return [name, *map(Run, fresh, [encoded] * len(CELLS), (stream(*cell) for cell in CELLS))]

    print_table(
        ["Method", *CELL_HEADINGS], map(row, ["default", "paper", "overall", "experts", "bayes"])
    )


def spread():
    def extremes(runs):
        costs = [each.measures.cost_per_1000 for each in runs]
        return f"{mean(runs)} ({min(costs):.0f} to {max(costs):.0f})"

    def rows():
        for name, router in (("shipped", None), ("foreign", foreign_router())):
            yield [f"{name} router, given labels", *(run(*cell, router=router) for cell in CELLS)]
            seeded = ([run(*cell, seed, router=router) for seed in SEEDS] for cell in CELLS)
            yield [f"{name} router, other seeds", *map(extremes, seeded)]

    print_table(["", *CELL_HEADINGS], rows())


def traps():
    def row(name, **options):
        given, *others = (run("uniform", True, seed, **options).measures for seed in (None, *SEEDS))
        costs, lost = [m.cost_per_1000 for m in others], [m.ham_lost for m in others]
        ranges = f"{min(costs):.0f} to {max(costs):.0f}", f"{min(lost)} to {max(lost)}"
        return [name, f"{given.cost_per_1000:.0f}", given.ham_lost, *ranges]

    rows = (
        row("--attention 0.15", attention=0.15),
        row("--attention 0", attention=0),
        row("--warm-start 0", warm_start=0),
    )
    print_table(["Moves, 5% flipped", "Cost", "Ham lost", "Cost, other seeds", "Ham lost"], rows)


def members():
    def row(without, router=None):
        seeded = (
            [run(*cell, seed, router=router, without=without) for seed in SEEDS[:3]]
            for cell in CELLS
        )
        return [", ".join(without) or "nothing", *map(mean, seeded)]

    parts = ("expert", "words", "header", "body", "genre tables", "noise model", "rehearsal")
    print_table(["Without", *CELL_HEADINGS], map(row, [(), *((part,) for part in parts)]))
    foreign = (row(without, foreign_router()) for without in ((), ("expert",)))
    print_table(["Foreign router, without", *CELL_HEADINGS], foreign)


def families():
    """The router still sees every region, so that only the members go without."""
    encoder, cells = Encoder(shipped_router()), [CELLS[0], CELLS[1], CELLS[4]]

    def row(name):
        kept = (
            {k: v for k, v in each.items() if not k.startswith(FAMILIES.get(name, ()))}
            for each in regions()
        )
        whole = examples(shipped_router())
        cut = [
            encoder.encode(each)._replace(genre=w.genre)
            for each, w in zip(kept, whole, strict=True)
        ]
        seeded = (
            [Run(Ensemble(Arrays(), TABLE_BITS), cut, stream(*cell, seed)) for seed in SEEDS[:3]]
            for cell in cells
        )
        return [name, *map(mean, seeded)]

    headings = [CELL_HEADINGS[CELLS.index(cell)] for cell in cells]
    print_table(["Without", *headings], map(row, ["nothing", *FAMILIES]))


def noise():
    """Against the share really flipped among the messages that the router puts in each cell."""

    def row(cell):
        errors, held = [], []
        for seed in (None, *SEEDS):
            order, labels, _ = stream(*cell, seed)
            totals, flipped = Counter(), Counter()
            for number, label in zip(order, labels, strict=True):
                spam = ENTRIES[number].spam
                key = GENRES[examples(shipped_router())[number].genre], ("ham", "spam")[spam]
                totals[key] += 1
                flipped[key] += label != spam
            for estimate in run(*cell, seed).noise:
                if totals[key := estimate[:2]] >= 400:
                    truth = flipped[key] / totals[key]
                    errors.append(100 * abs(estimate.rate - truth))
                    held.append(estimate.low <= truth <= estimate.high)
        heading = CELL_HEADINGS[CELLS.index(cell)]
        return [
            heading,
            f"{np.mean(errors):.1f}",
            f"{max(errors):.1f}",
            f"{sum(held)} of {len(held)}",
        ]

    print_table(["", "Mean error, points", "Worst", "Intervals that hold it"], map(row, CELLS))


def calibration():
    """Also draws docs/calibration.png, which needs matplotlib."""
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(6.4, 4.6), layout="constrained")
    edges, rows = np.array([-40, -6, -4.6, -3, -1.5, 0, 1.5, 3, 4.6, 6, 40]), []
    for heading, cell in zip(CELL_HEADINGS, CELLS, strict=True):
        runs = [run(*cell, seed) for seed in (None, *SEEDS)]
        scores = [np.array([verdict.score for verdict in each.verdicts]) for each in runs]
        sure = [
            ~np.array(each.gold)[s > POLICY.threshold] for each, s in zip(runs, scores, strict=True)
        ]
        rows.append(
            [heading, f"{sure[0].sum()} of {len(sure[0])}", f"{max(map(np.mean, sure)):.2%}"]
        )
        score, gold = np.concatenate(scores), np.concatenate([each.gold for each in runs])
        bins = [(low < score) & (score <= high) for low, high in pairwise(edges)]
        said = [probability(np.median(score[inside])) for inside in bins]
        found = [(gold[inside].sum() + 0.5) / (inside.sum() + 1) for inside in bins]
        axes.plot(said, found, "o--" if cell[1] else "o-", markersize=3, linewidth=1, label=heading)
    axes.plot([1e-4, 1 - 1e-4], [1e-4, 1 - 1e-4], color="grey", linewidth=0.7)
    axes.axvline(100 / 101, color="grey", linestyle=":", label="Threshold")
    axes.set(
        xscale="logit", yscale="logit", xlabel="Probability given", ylabel="Share that is spam"
    )
    axes.legend(fontsize=8)
    figure.savefig(CHECKOUT / "docs" / "calibration.png", dpi=110)
    print_table(["", "Ham above the threshold", "Worst share over all seeds"], rows)


TABLES = {
    table.__name__: table
    for table in (methods, spread, traps, members, families, noise, calibration)
}

if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        TABLES[name]()
