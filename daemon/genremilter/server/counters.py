"""Counters in memory that all the daemon's processes share. Each writes only its own row."""

import mmap
import time
from bisect import bisect_left
from collections.abc import Hashable

from genremilter.model.decision import Action
from genremilter.model.router import GENRES

SKIPS = ("authenticated", "internal")
FAILURES = ("error", "deadline")
EVENTS = {
    "scans_dropped": "Scans that were not stored, because the queue was full or the store failed",
    "log_lines_dropped": "Log lines that standard error would not take",
    "protocol_errors": "Connections closed because they did not speak the milter protocol",
    "learner_errors": "Times that the learner could not use the store or the model file",
    "restarts": "Processes that died or hung and were started again",
    "reload_errors": "Reloads that kept the old settings, because the new ones were unusable",
    "next_hop_errors": "Times that the proxy could not reach its next hop",
    "personal_errors": "Messages judged without the personal layer, which could not be read",
    "spool_overflow": "Folder events that the Dovecot plugin dropped because the spool was full",
    "spool_rejected": "Files in the spool that were not folder events",
    "imap_errors": "Times that a watched account could not be reached or read",
}
ACCOUNT_STATES = {
    "watched": "IMAP accounts that are logged in and followed",
    "failing": "IMAP accounts that cannot be reached or read",
}
MOST_WORKERS = 128
LATENCY_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, float("inf"))

_NAMES: tuple[Hashable, ...] = (
    *((action, genre) for action in Action for genre in GENRES),
    *SKIPS,
    *FAILURES,
    *EVENTS,
    *LATENCY_BOUNDS,
    *ACCOUNT_STATES,
    *(("rescues", genre) for genre in GENRES),
    "rescues_through",
    "seconds",
    "heartbeat",
)
_COLUMNS = {name: column for column, name in enumerate(_NAMES)}


class Row:
    def __init__(self, values: "memoryview[float]") -> None:
        self._values = values

    def __getitem__(self, name: Hashable) -> float:
        return self._values[_COLUMNS[name]]

    def __setitem__(self, name: Hashable, value: float) -> None:
        self._values[_COLUMNS[name]] = value

    def add(self, name: Hashable, amount: float = 1) -> None:
        self._values[_COLUMNS[name]] += amount

    def add_latency(self, seconds: float) -> None:
        self.add(LATENCY_BOUNDS[bisect_left(LATENCY_BOUNDS, seconds)])
        self.add("seconds", seconds)

    def beat(self) -> None:
        self._values[_COLUMNS["heartbeat"]] = time.monotonic()

    def quiet_for(self) -> float:
        return time.monotonic() - self["heartbeat"] if self["heartbeat"] else float("inf")

    def stop_beating(self) -> None:
        self._values[_COLUMNS["heartbeat"]] = 0


class Counters:
    """Create before forking. A row outlives its process, so a restart resets no count."""

    def __init__(self) -> None:
        # Twice the rows, because during a reload the old workers finish beside the new ones.
        width, count = len(_NAMES), 2 * MOST_WORKERS + 4
        self._values = values = memoryview(mmap.mmap(-1, 8 * width * count)).cast("d")
        rows = [Row(values[row * width : (row + 1) * width]) for row in range(count)]
        self.supervisor, self.learner, self.monitor, self.gatherer, *self.workers = rows
        self.started = time.time()

    def total(self, name: Hashable) -> float:
        return sum(self._values[_COLUMNS[name] :: len(_NAMES)])
