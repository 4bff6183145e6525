"""Whether a daemon runs on a state folder, wherever it listens. A killed one leaves no trace."""

import fcntl
import threading
from contextlib import suppress
from pathlib import Path

from genremilter.store.files import open_private

_LOCK_FILE = "daemon.lock"


def show_presence(state_dir: Path) -> None:
    """Until this process ends."""
    with suppress(OSError):  # A full disk must not stop the daemon.
        lock = open_private(state_dir / _LOCK_FILE)
        # The process that this one replaces may hold it for a moment longer.
        threading.Thread(target=fcntl.flock, args=(lock, fcntl.LOCK_EX), daemon=True).start()


def daemon_runs(state_dir: Path) -> bool:
    try:
        with (state_dir / _LOCK_FILE).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
