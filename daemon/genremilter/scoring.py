"""From regions to a verdict. The milter, `classify` and `replay` all come through here."""

from collections.abc import Callable
from functools import cache
from math import isfinite
from pathlib import Path
from typing import NamedTuple

from genremilter.errors import Problem
from genremilter.features.hashing import Hashes, hash_words
from genremilter.features.regions import FEATURE_VERSION, Regions
from genremilter.features.routing import ROUTED_REGIONS, routing_features
from genremilter.features.vectors import TABLE_BITS, default_slots
from genremilter.model.arrays import Arrays
from genremilter.model.decision import Action, Policy
from genremilter.model.ensemble import Ensemble
from genremilter.model.lessons import Example, Method
from genremilter.model.router import GENRES, Features, Router
from genremilter.store.snapshots import MODEL_FILE, DamagedSnapshot, inode_of, map_snapshot

_MENDED_BY = "it is rebuilt from the store by `genremilter serve` or `genremilter train`"


@cache
def shipped_router() -> bytes:
    return Path(__file__).with_name("router.bin").read_bytes()


def genre_features(regions: Regions) -> Features:
    return routing_features(regions, hash_words(regions, ROUTED_REGIONS))


class Encoder:
    """Turns regions into what a method reads: the genre, and each member's slots."""

    def __init__(
        self, router: bytes, slots: Callable[[Regions, Hashes], dict[str, Hashes]] = default_slots
    ) -> None:
        self._router = Router.from_bytes(router, FEATURE_VERSION)
        self._slots = slots

    def encode(self, regions: Regions) -> Example:
        content = hash_words(regions, ROUTED_REGIONS)
        genre = self._router.route(routing_features(regions, content))
        return Example(genre, self._slots(regions, content), content)

    def genre(self, regions: Regions) -> str:
        return GENRES[self._router.route(genre_features(regions))]


class Verdict(NamedTuple):
    action: Action
    score: float
    genre: str
    unready: str
    """Why the message could not have been flagged whatever its score, or nothing."""

    @property
    def label(self) -> str:
        return "ham" if self.action is Action.PASS else "spam"


def readiness(unready: str) -> str:
    return f"flagging nothing yet: {unready}" if unready else "ready to flag spam"


def decide(method: Method, example: Example, score: float, policy: Policy) -> Verdict:
    if not isfinite(score):
        raise Problem(f"the model is damaged; {_MENDED_BY}")
    unready = method.unready()
    action = Action.PASS if unready else policy.action(score)
    return Verdict(action, score, GENRES[example.genre], unready)


class Model:
    """The default ensemble, with the router that its experts were trained under."""

    def __init__(self, router: bytes, arrays: Arrays) -> None:
        self.router = router
        self.arrays = arrays
        self.encoder = Encoder(router)
        self.ensemble = Ensemble(arrays, TABLE_BITS)

    def judge(self, example: Example, policy: Policy) -> tuple[Verdict, dict[str, float]]:
        """The verdict, and the score of each member."""
        members = self.ensemble.member_scores(example)
        return decide(self.ensemble, example, self.ensemble.combine(members), policy), members


class CurrentModel:
    """Follows the model file: steps show at once through the mapping, a rebuild by its inode."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / MODEL_FILE
        self._model: Model | None = None
        self._inode = 0

    def get(self) -> Model:
        """Untrained if there is no file yet. Raises a Problem if there is an unusable one."""
        inode = inode_of(self._path) or self._inode
        if self._model is None or inode != self._inode:
            self._model, self._inode = self._load(), inode
        return self._model

    def encoder(self) -> Encoder:
        """The model's, or the shipped router's while the model waits to be rebuilt."""
        try:
            return self.get().encoder
        except Problem:
            return Encoder(shipped_router())

    def _load(self) -> Model:
        try:
            snapshot = map_snapshot(self._path)
            if snapshot is None:
                return Model(shipped_router(), Arrays())
            if snapshot.lineage.feature_version != FEATURE_VERSION:
                raise Problem(f"{self._path} is of another feature version; {_MENDED_BY}")
            return Model(snapshot.lineage.router, snapshot.arrays)
        except (DamagedSnapshot, ValueError) as error:
            raise Problem(f"{self._path} is damaged ({error}); {_MENDED_BY}") from error
