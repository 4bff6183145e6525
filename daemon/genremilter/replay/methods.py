"""The methods that a replay can run, each with the features that it reads."""

from genremilter.features.vectors import TABLE_BITS, default_slots, kochanski_slots, opening_slots
from genremilter.model.arrays import Arrays
from genremilter.model.bayes import Bayes
from genremilter.model.decision import Policy
from genremilter.model.ensemble import Ensemble
from genremilter.model.lessons import Method
from genremilter.model.paper import Committee, PaperEnsemble
from genremilter.scoring import Encoder


def new_method(name: str, router: bytes, policy: Policy) -> tuple[Encoder, Method]:
    if name == "default":
        return Encoder(router, default_slots), Ensemble(Arrays(), TABLE_BITS)
    if name == "bayes":
        return Encoder(router, kochanski_slots), Bayes(TABLE_BITS["everything"], policy.cost_ratio)
    bits = TABLE_BITS["opening"]
    method = PaperEnsemble(bits) if name == "paper" else Committee(bits, by_genre=name == "experts")
    return Encoder(router, opening_slots), method
