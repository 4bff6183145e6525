"""The strongest features of the `words` member, as words. They are found by reading again."""

from collections import Counter

import numpy as np

from genremilter.features.readable import named_words
from genremilter.features.regions import Regions
from genremilter.model.arrays import Arrays
from genremilter.replay.corpus import Corpus
from genremilter.replay.tables import Row

_CANDIDATES = 1500  # For each class. Enough that some are from the header.


def strongest_words(corpus: Corpus, arrays: Arrays) -> list[Row]:
    """From the strongest down, each with the counts of ham and spam that hold it."""
    weights = arrays["words weights"]
    order = weights.argsort(kind="stable")
    extremes = np.concatenate((order[:_CANDIDATES], order[-_CANDIDATES:]))
    wanted = set(extremes[weights[extremes] != 0].tolist())

    def sightings(regions: Regions) -> list[tuple[str, str, int]]:
        return [named for named in named_words(regions) if named[2] in wanted]

    scored = corpus._replace(entries=[entry for entry in corpus.entries if entry.scored])
    ham, spam = counts = Counter[tuple[str, str, int]](), Counter[tuple[str, str, int]]()
    for entry, found in zip(scored.entries, scored.read("naming words", sightings), strict=True):
        counts[entry.spam].update(found)
    rows: dict[int, Row] = {}
    for named, _ in (ham + spam).most_common():  # Of words that share a slot, the commonest.
        region, word, slot = named
        row = {"region": region, "word": word, "weight": float(weights[slot])}
        rows.setdefault(slot, row | {"in_ham": ham[named], "in_spam": spam[named]})
    return sorted(rows.values(), key=lambda row: -abs(row["weight"]))
