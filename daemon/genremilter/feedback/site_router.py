"""A site's own router: the shipped one, adapted to the site's genre labels."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from genremilter.features.regions import FEATURE_VERSION
from genremilter.model.router import GENRES, Router
from genremilter.model.router_training import Example, confusion_matrix, train_router
from genremilter.scoring import genre_features, shipped_router
from genremilter.store import blobs, log
from genremilter.store.database import Database
from genremilter.store.genre_labels import GenreLabel

_FOLDS = 5


def _examples(labels: Sequence[GenreLabel]) -> list[Example]:
    return [(genre_features(label.regions), GENRES.index(label.genre)) for label in labels]


def adapted_router(labels: Sequence[GenreLabel]) -> Router:
    shipped = Router.from_bytes(shipped_router(), FEATURE_VERSION)
    return train_router(_examples(labels), start=shipped) if labels else shipped


def install_router(database: Database, router: Router | None) -> None:
    """None goes back to the shipped one. The learner then relearns the log under that router."""
    with database.writing() as connection:
        packed = router.to_bytes(FEATURE_VERSION) if router else None
        blobs.write_blob(connection, blobs.ROUTER, packed)
        log.change_history(connection)


def confusions(labels: Sequence[GenreLabel]) -> dict[str, NDArray[np.int64]]:
    """Each message is routed by a router that has learned nothing from its sender."""
    folds: list[list[GenreLabel]] = [[] for _ in range(_FOLDS)]
    for label in labels:
        sender = "@".join(label.regions.get(name, "") for name in ("from-local", "from-domain"))
        folds[crc32(sender.encode()) % _FOLDS].append(label)
    held_out = []
    for fold in filter(None, folds):
        others = [label for other in folds if other is not fold for label in other]
        held_out.append(confusion_matrix(adapted_router(others), _examples(fold)))
    shipped = confusion_matrix(adapted_router([]), _examples(labels))
    return {"shipped": shipped, "retrained": np.sum(held_out, axis=0)}
