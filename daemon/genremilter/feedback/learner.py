"""The one writer of the model file: the daemon's learner, or a command when no daemon runs."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from genremilter.errors import Problem
from genremilter.feedback.checkpoints import offer_checkpoint
from genremilter.feedback.history import History, Progress, continues, unshown
from genremilter.feedback.upkeep import keep_store_small
from genremilter.personal.card_writer import CardWriter
from genremilter.scoring import Model
from genremilter.settings import Settings
from genremilter.store import log
from genremilter.store.database import Database
from genremilter.store.files import open_private, try_lock
from genremilter.store.snapshots import (
    MODEL_FILE,
    DamagedSnapshot,
    Snapshot,
    inode_of,
    map_snapshot,
    publish,
)

logger = logging.getLogger(__name__)

UPKEEP = "upkeep"

_POLL_SECONDS = 0.02
_PATIENCE_SECONDS = 60
_PATIENCE_SECONDS_PER_LESSON = 0.005


class Learner:
    """Get one from `learner_if_free`."""

    def __init__(self, settings: Settings, database: Database, progress: Progress) -> None:
        self._settings = settings
        self._database = database
        self._progress = progress
        self._path = settings.state_dir / MODEL_FILE
        self._live: tuple[Snapshot, Model] | None = None

    def catch_up(self) -> None:
        """Make the model file what the store says that it is."""
        with self._database.reading() as connection:
            history = History(connection, self._settings, self._progress)
            # If this fails half-way, the file stays unsealed and is not taken up again.
            live, self._live = self._live, None
            if live is None or live[0].inode != inode_of(self._path):
                live = self._take_up(history)
            elif live[0].position < history.head.last_position and not self._is_sound(live[0]):
                live = None  # Or learning on, and the next seal, would hide the damage.
            if live is None or not continues(live[0], history.head):
                arrays = history.current_model().arrays
                publish(self._path, history.lineage(), history.head.last_position, arrays)
                self._live = self._take_up(history)
                return
            snapshot, model = live
            if snapshot.position < history.head.last_position:
                snapshot.unseal()
                history.teach(model, log.learning_order(connection, after=snapshot.position))
                snapshot.position = history.head.last_position
            self._live = live

    def seal(self) -> None:
        """Spare the next learner a rebuild."""
        if self._live:
            self._live[0].seal()

    def check(self) -> None:
        """Find out if the sealed file has been damaged, so that `catch_up` rebuilds it."""
        if self._live and not self._is_sound(self._live[0]):
            self._live = None

    def keep_store(self) -> None:
        """The work that one host does for all, under the lease UPKEEP."""
        keep_store_small(self._settings, self._database)
        if self._live and self._database.is_shared:
            offer_checkpoint(self._database, self._live[0])

    def _is_sound(self, snapshot: Snapshot) -> bool:
        try:
            snapshot.verify()
        except DamagedSnapshot as error:
            self._withdraw(error)
            return False
        return True

    def _withdraw(self, error: DamagedSnapshot) -> None:
        """Workers go on with a file that is only deleted, but flag nothing by an empty one."""
        logger.error("%s is damaged (%s); rebuilding it from the store", self._path, error)
        self._path.unlink(missing_ok=True)
        os.close(open_private(self._path))

    def _take_up(self, history: History) -> tuple[Snapshot, Model] | None:
        try:
            snapshot = map_snapshot(self._path, writable=True)
        except DamagedSnapshot as error:
            self._withdraw(error)
            return None
        if not (snapshot and self._is_sound(snapshot)):
            return None
        if snapshot.sealed and snapshot.lineage == history.lineage():
            return snapshot, Model(snapshot.lineage.router, snapshot.arrays)
        return None


@contextmanager
def learner_if_free(
    settings: Settings, database: Database, progress: Progress = unshown
) -> Iterator[Learner | None]:
    """A Learner, or None while another process has one for this state."""
    lock = try_lock(settings.state_dir / "learner.lock")
    if lock is None:
        yield None
        return
    try:
        learner = Learner(settings, database, progress)
        yield learner
        learner.seal()
    finally:
        os.close(lock)


def await_learning(
    settings: Settings, database: Database, progress: Progress = unshown, upkeep: bool = True
) -> None:
    """Return once the model has learned all that the store now holds, whoever teaches it."""
    with closing(CardWriter(settings.state_dir, database)) as cards:
        cards.catch_up()
    with database.reading() as connection:
        wanted = log.read_head(connection).last_position
        patience = _PATIENCE_SECONDS + _PATIENCE_SECONDS_PER_LESSON * log.count(connection)
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        with learner_if_free(settings, database, progress) as learner:
            if learner:
                learner.catch_up()
                with closing(database.leases()) as leases:
                    leases.want([UPKEEP] if upkeep else [])
                    if upkeep and leases.holds(UPKEEP):
                        learner.keep_store()
                return
        with database.reading() as connection, suppress(DamagedSnapshot):
            snapshot = map_snapshot(settings.state_dir / MODEL_FILE)
            head = log.read_head(connection)
            if snapshot and continues(snapshot, head) and snapshot.position >= wanted:
                return
        time.sleep(_POLL_SECONDS)
    raise Problem("the evidence is stored, but the daemon has not learned it yet; see its log")
