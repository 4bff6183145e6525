"""The methods that a replay can run, each with the features that it reads."""

from functools import cache

from genremilter.features.vectors import TABLE_BITS, default_slots, kochanski_slots, opening_slots
from genremilter.model.arrays import Arrays
from genremilter.model.bayes import Bayes
from genremilter.model.decision import Policy
from genremilter.model.ensemble import Ensemble
from genremilter.model.lessons import Method
from genremilter.model.paper import Committee, PaperEnsemble
from genremilter.scoring import Encoder

METHODS = ("default", "paper", "overall", "experts", "bayes")

_encoder = cache(Encoder)  # Methods that read alike share one, so a message is encoded once.


def new_method(
    name: str, router: bytes, policy: Policy, arrays: Arrays | None = None
) -> tuple[Encoder, Method]:
    """The default method keeps what it learns in `arrays`, if they are given."""
    if name == "default":
        ensemble = Ensemble(Arrays() if arrays is None else arrays, TABLE_BITS)
        return _encoder(router, default_slots), ensemble
    if name == "bayes":
        return _encoder(router, kochanski_slots), Bayes(TABLE_BITS["everything"], policy.cost_ratio)
    bits = TABLE_BITS["opening"]
    method = PaperEnsemble(bits) if name == "paper" else Committee(bits, by_genre=name == "experts")
    return _encoder(router, opening_slots), method
