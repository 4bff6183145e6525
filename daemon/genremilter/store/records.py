"""What the store keeps. Regions travel packed, because most are stored and never read."""

import os
import time
from collections.abc import Callable
from typing import NamedTuple

import msgpack

from genremilter.features.regions import Regions
from genremilter.model.lessons import Context, Observation

ADMIN = ""
"""The user to whom an administrator's evidence belongs."""

KEPT_MESSAGE_BYTES = 128 * 1024


pack: Callable[[object], bytes] = msgpack.Packer().pack
"""Making a packer costs more than packing. It holds the GIL, so threads may share it."""


def unpack_regions(packed: bytes) -> Regions:
    regions: Regions = msgpack.unpackb(packed)
    return regions


def new_scan_id() -> str:
    """80 random bits after the time, so that new ids fall together in the store's index."""
    return f"{int(time.time()):09x}{os.urandom(10).hex()}"


class Scan(NamedTuple):
    id: str
    time: float
    queue_id: str
    fingerprint: bytes
    recipients: str
    """One address a line."""
    genre: str
    score: float
    action: str
    member_scores: bytes
    """A msgpack map from each member's name to its score."""
    feature_version: int
    regions: bytes


class Evidence(NamedTuple):
    """One person's word on one message. It carries enough to be learned without its scan."""

    time: float
    digest: bytes
    user: str
    source: str
    kind: str
    genre: str
    context: str
    spam: bool
    scan_id: str | None
    feature_version: int
    regions: bytes
    message: bytes

    def with_scan(self, scan: Scan | None) -> "Evidence":
        """Learn from the message as it was scored, envelope included, if its scan is still here."""
        if scan is None or scan.feature_version != self.feature_version:
            return self._replace(scan_id=None)
        return self._replace(regions=scan.regions, genre=scan.genre)


class Logged(NamedTuple):
    """As much of a piece of evidence as learning needs."""

    position: int
    context: str
    spam: bool
    replaces: int | None
    feature_version: int
    regions: bytes
    message: bytes | None
    """Only if the regions are of another feature version."""

    @property
    def observation(self) -> Observation:
        return Observation(Context(self.context), self.spam, self.replaces is not None)
