"""Split a score among the members, the regions and the words. The model is linear in all three."""

from typing import NamedTuple

import numpy as np

from genremilter.features.readable import named_words
from genremilter.features.regions import Regions
from genremilter.scoring import Model


class Word(NamedTuple):
    region: str
    word: str
    share: float


class Shares(NamedTuple):
    """Each is in log-odds, heaviest first. Those of the members add up to the score."""

    members: dict[str, float]
    regions: dict[str, float]
    words: list[Word]
    """The part that whole words have. Most words also weigh through their 4-grams."""


def shares_of(model: Model, regions: Regions) -> Shares:
    ensemble, whole = model.ensemble, model.encoder.encode(regions)
    by_region = {
        name: ensemble.share_of(whole, model.encoder.encode({name: text}).slots)
        for name, text in regions.items()
        if text
    }
    words = [
        Word(region, word, ensemble.share_of(whole, {"words": np.array([slot], np.uint32)}))
        for region, word, slot in named_words(regions)
    ]
    return Shares(
        ensemble.member_shares(ensemble.member_scores(whole)),
        dict(sorted(by_region.items(), key=lambda item: -abs(item[1]))),
        sorted(words, key=lambda word: -abs(word.share)),
    )
