"""Derive a model from what the store holds: the base snapshot, and the log after it."""

import logging
import zlib
from collections.abc import Callable, Iterable, Sequence

from sqlalchemy import Connection

from genremilter.features.regions import FEATURE_VERSION, extract_regions
from genremilter.message.reading import read_message
from genremilter.model.arrays import Arrays
from genremilter.model.router import Router
from genremilter.scoring import Model, shipped_router
from genremilter.settings import Settings
from genremilter.store import blobs, log, retention
from genremilter.store.records import Logged, unpack_regions
from genremilter.store.snapshots import DamagedSnapshot, Lineage, Snapshot, serialise

logger = logging.getLogger(__name__)

Progress = Callable[[Iterable[Logged], int], Iterable[Logged]]
"""Passes on the evidence, of which there is so much, and may show how far it has come."""


def unshown(items: Iterable[Logged], total: int) -> Iterable[Logged]:
    return items


def packed(lineage: Lineage, position: int, arrays: Arrays) -> bytes:
    packer = zlib.compressobj(1)
    return b"".join([*map(packer.compress, serialise(lineage, position, arrays)), packer.flush()])


def continues(snapshot: Snapshot, head: log.Head) -> bool:
    """Whether the log is what the snapshot has learned, plus new evidence."""
    in_log = head.base_through <= snapshot.position <= head.last_position
    return in_log and snapshot.lineage.history == head.history


class History:
    """Everything is read in the one transaction that is given."""

    def __init__(self, connection: Connection, settings: Settings, progress: Progress = unshown):
        self._connection = connection
        self._settings = settings
        self._progress = progress
        self.head = log.read_head(connection)

    def lineage(self) -> Lineage:
        return Lineage(FEATURE_VERSION, self.head.history, self._router())

    def _router(self) -> bytes:
        if own := blobs.read_blob(self._connection, blobs.ROUTER):
            try:
                Router.from_bytes(own, FEATURE_VERSION)
                return own
            except ValueError as error:
                logger.warning("using the shipped router, because %s", error)
        return shipped_router()

    def current_model(self) -> Model:
        """The same as `model()`, by way of the checkpoint if one fits."""
        checkpoint = self._stored(blobs.CHECKPOINT)
        if not (
            checkpoint and checkpoint.lineage == self.lineage() and continues(checkpoint, self.head)
        ):
            return self.model()
        model = Model(checkpoint.lineage.router, checkpoint.arrays)
        self.teach(model, log.learning_order(self._connection, after=checkpoint.position))
        return model

    def model(self, through: int | None = None) -> Model:
        """The base, taught the whole log or its part up to a position."""
        model = self._base()
        self.teach(model, log.learning_order(self._connection, through=through))
        return model

    def teach(self, model: Model, positions: Sequence[int]) -> None:
        evidence = log.read_evidence(self._connection, positions)
        self._teach(model, self._progress(evidence, len(positions)))

    def packed_base(self, through: int) -> bytes:
        """The next base, which has learned the log up to a position."""
        return packed(self.lineage(), through, self.model(through).arrays)

    def base_of_sample(self) -> bytes:
        """A base that has learned the lasting sample and nothing else."""
        return packed(self.lineage(), self.head.base_through, self._taught_the_sample().arrays)

    def _taught_the_sample(self) -> Model:
        model = Model(self._router(), Arrays())
        self._teach(model, retention.read_sample(self._connection))
        return model

    def _base(self) -> Model:
        router, base = self._router(), self._stored(blobs.BASE)
        if base is None:
            return self._taught_the_sample()
        model = Model(router, base.arrays)
        if base.lineage.router != router:
            model.ensemble.forget_genres()
        return model

    def _stored(self, name: str) -> Snapshot | None:
        data = blobs.read_blob(self._connection, name)
        if data is None:
            return None
        try:
            snapshot = Snapshot(bytearray(zlib.decompress(data)))
            snapshot.verify()
        except (zlib.error, DamagedSnapshot) as error:
            logger.error("the %s snapshot is damaged (%s); learning without it", name, error)
            return None
        return snapshot if snapshot.lineage.feature_version == FEATURE_VERSION else None

    def _teach(self, model: Model, evidence: Iterable[Logged]) -> None:
        for item in evidence:
            if item.feature_version == FEATURE_VERSION:
                regions = unpack_regions(item.regions)
            elif item.message:
                message = read_message(item.message)
                regions = extract_regions(message, None, self._settings.authserv_ids)
            else:
                continue
            model.ensemble.learn(model.encoder.encode(regions), item.observation)
