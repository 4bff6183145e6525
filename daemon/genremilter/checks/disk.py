"""Whether there is room for the store to grow, and for the model to be rebuilt."""

import shutil

from genremilter.checks.access import nearest_existing
from genremilter.checks.findings import Findings, fault, ok, warning
from genremilter.settings import Settings
from genremilter.store.sqlite_file import file_of

_LEAST_BYTES = 200e6  # A second model file and a second base snapshot, with their journal.


def check_disk(settings: Settings) -> Findings:
    growth = {settings.state_dir: 0.0}
    if store := file_of(settings.store_url):
        used = store.stat().st_size if store.exists() else 0
        growth[store.parent] = settings.store_megabytes * 1e6 - used
    for folder, to_come in growth.items():
        free = shutil.disk_usage(nearest_existing(folder)).free
        room = f"{free / 1e6:,.0f} MB free for {folder}"
        if free < _LEAST_BYTES:
            yield fault(f"only {room}", f"make room for at least {_LEAST_BYTES / 1e6:.0f} MB")
        elif free < to_come + _LEAST_BYTES:
            fix = "make room, or lower store_megabytes"
            yield warning(f"{room}, and the store may grow by {to_come / 1e6:,.0f} MB", fix)
        else:
            yield ok(room)
