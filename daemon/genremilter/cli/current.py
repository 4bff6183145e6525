"""The site's model for a command that only reads it."""

import sys
from functools import partial

from genremilter.cli.terminal import progress
from genremilter.scoring import CurrentModel, Model
from genremilter.settings import Settings
from genremilter.store.presence import daemon_runs
from genremilter.store.snapshots import MODEL_FILE


def current_model(settings: Settings) -> Model:
    """Other hosts teach a shared store, so where no daemon follows it the command catches up."""
    has_model = (settings.state_dir / MODEL_FILE).exists()
    if settings.shares_store and not (has_model and daemon_runs(settings.state_dir)):
        _catch_up(settings, has_model)
    return CurrentModel(settings.state_dir).get()


def _catch_up(settings: Settings, has_model: bool) -> None:
    from contextlib import closing

    # Slow to import.
    from genremilter.feedback.learner import await_learning
    from genremilter.store.backend import NewerSchema, StoreAway
    from genremilter.store.database import Database
    from genremilter.store.files import ensure_folder

    try:
        with closing(Database(settings.store_url)) as database:
            ensure_folder(settings.state_dir)
            await_learning(settings, database, partial(progress, "learning"), upkeep=False)
    except StoreAway as problem:
        if isinstance(problem, NewerSchema) or not has_model:
            raise
        print(f"genremilter: using the model that this host has; {problem}", file=sys.stderr)
