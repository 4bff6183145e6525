"""What the store keeps. Regions travel packed, because most are stored and never read."""

import os
import re
import time
from collections.abc import Callable
from enum import StrEnum
from hashlib import blake2b
from typing import NamedTuple

import msgpack

from genremilter.features.regions import Regions
from genremilter.model.decision import Action
from genremilter.model.lessons import Context, Observation, Witness

ADMIN = ""
"""The user to whom an administrator's evidence belongs."""

SITE = b"site"
"""The owner of the notes that belong to no user."""

KEPT_MESSAGE_BYTES = 128 * 1024
DAY = 24 * 60 * 60


pack: Callable[[object], bytes] = msgpack.Packer().pack
"""Making a packer costs more than packing. It holds the GIL, so threads may share it."""


def unpack_regions(packed: bytes) -> Regions:
    regions: Regions = msgpack.unpackb(packed)
    return regions


def new_scan_id() -> str:
    """80 random bits after the time, so that new ids fall together in the store's index."""
    return f"{int(time.time()):09x}{os.urandom(10).hex()}"


def is_scan_id(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{29}", text) is not None


class Scan(NamedTuple):
    id: str
    time: float
    queue_id: str
    fingerprint: bytes
    recipients: str
    """One address a line."""
    genre: str
    score: float
    """The shared model's, whatever overruled it."""
    action: str
    member_scores: bytes
    """A msgpack map from each member's name to its score."""
    feature_version: int
    regions: bytes
    overruled: str = ""
    """Why the action is not the shared model's."""
    trial: bool = False

    @property
    def filed_in_junk(self) -> bool:
        return self.action != Action.PASS and not self.trial

    @property
    def tests_the_model(self) -> bool:
        """Whether a user who leaves it alone says anything of the shared model's verdict.

        In a trial another filter files the mail, and one user's taste is not the site's.
        """
        return not (self.trial or (self.overruled and self.filed_in_junk))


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

    @property
    def is_import(self) -> bool:
        return _is_import(self.source, self.kind)

    def with_scan(self, scan: Scan | None) -> "Evidence":
        """Learn from the message as it was scored, envelope included, if its scan is still here."""
        if scan is None or scan.feature_version != self.feature_version:
            return self._replace(scan_id=None)
        return self._replace(regions=scan.regions, genre=scan.genre)


class Logged(NamedTuple):
    """As much of a piece of evidence as learning needs."""

    position: int
    time: float
    digest: bytes
    user: str
    source: str
    kind: str
    context: str
    spam: bool
    replaces: int | None
    feature_version: int
    regions: bytes
    message: bytes | None
    """Only if the regions are of another feature version."""

    @property
    def observation(self) -> Observation:
        witness = None
        if self.user != ADMIN:
            day = None if _is_import(self.source, self.kind) else int(self.time // DAY)
            witness = Witness(witness_of(self.user), int.from_bytes(self.digest[:7]) + 1, day)
        return Observation(Context(self.context), self.spam, self.replaces is not None, witness)


def witness_of(user: str) -> int:
    return int.from_bytes(blake2b(user.encode(), digest_size=7).digest()) + 1


def _is_import(source: str, kind: str) -> bool:
    """Whether an administrator had a whole mailbox learned, rather than its user spoke."""
    return kind == "report" and source != "command"


class Kind(StrEnum):
    REPORT = "report"
    RESCUE = "rescue"
    """Any explicit word that a message is ham."""
    KEPT = "kept"
    LEFT_IN_JUNK = "left in junk"
    WROTE = "wrote"
    SEEN = "seen"


class Note(NamedTuple):
    """Something that a user did about a sender, or that the site saw of one."""

    owner: bytes
    sender: bytes
    key: bytes
    kind: str
    time: float
    expires: float
    is_list: bool
    signed: bool
    network: str
    digest: bytes = b""
    genre: str = ""
    threaded: bool = False
    sketch: bytes = b""
