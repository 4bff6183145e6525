"""What the genre router sees of a message."""

import numpy as np

from genremilter.features.hashing import Hashes, hash_words
from genremilter.features.regions import Regions

ROUTED_REGIONS = ("subject", "text")

_NOTHING = np.zeros(1, np.uint32)


def routing_features(regions: Regions, content: Hashes) -> tuple[Hashes, ...]:
    """`content` is `hash_words(regions, ROUTED_REGIONS)`, which the spam model needs anyway."""
    header = hash_words(regions, ("fields", "from-local", "from-name", "precedence", "signs"))
    return (content if len(content) else _NOTHING, header if len(header) else _NOTHING)
