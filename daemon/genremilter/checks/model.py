"""Whether the model file is whole, and may flag."""

from pathlib import Path

from genremilter.checks.findings import Findings, fault, ok, warning
from genremilter.errors import Problem
from genremilter.scoring import CurrentModel
from genremilter.store.snapshots import MODEL_FILE, DamagedSnapshot, map_snapshot

_REBUILD = "genremilter rebuild"


def check_model(state_dir: Path) -> Findings:
    try:
        _verify(state_dir / MODEL_FILE)
        unready = CurrentModel(state_dir).get().ensemble.unready()
    except DamagedSnapshot as error:
        yield fault(f"{state_dir / MODEL_FILE} is damaged ({error})", _REBUILD)
    except Problem as problem:
        yield fault(str(problem), _REBUILD)
    else:
        train = "genremilter train --ham PATH --spam PATH"
        yield warning(f"nothing is flagged: {unready}", train) if unready else ok("ready to flag")


def _verify(file: Path) -> None:
    if snapshot := map_snapshot(file):
        try:
            snapshot.verify()
        except DamagedSnapshot:
            snapshot.verify()  # The learner may have begun a step while the first sum was taken.
