"""Metrics from the store. If it fails, `store_up` says so and the rest are left out."""

import threading
import time
from collections.abc import Iterator
from functools import cached_property
from itertools import product

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from sqlalchemy import Connection

from genremilter.errors import Problem
from genremilter.feedback.intake import PLUGIN
from genremilter.model.decision import Action
from genremilter.model.router import GENRES
from genremilter.personal.tribunal import TribunalEstimate, tribunal_estimates
from genremilter.server.counters import Counters
from genremilter.settings import Settings
from genremilter.store import figures, log
from genremilter.store.database import Database

# Prometheus misses the first step of a counter that does not start at zero.
_USUAL_FEEDBACK = (
    *product(("command",), ("train", "report"), GENRES),
    *product((PLUGIN, "imap"), ("move", "flag", "reply", "silence"), GENRES),
)
_TRIBUNAL_REST = 100  # Times its cost, so that it takes at most 1% of a core.


class _Tribunal:
    """Its estimates read many rows, so they are reused."""

    def __init__(self) -> None:
        self._estimates: list[TribunalEstimate] = []
        self._head: log.Head | None = None
        self._due = 0.0

    def metric(self, connection: Connection) -> Metric:
        head, started = log.read_head(connection), time.monotonic()
        if head != self._head and started >= self._due:
            self._estimates, self._head = tribunal_estimates(connection), head
            self._due = started + _TRIBUNAL_REST * (time.monotonic() - started)
        family = GaugeMetricFamily(
            "genremilter_feedback_tribunal_noise_ratio",
            "Share of users' judgements that are wrong, going by how often they disagree",
            labels=("genre", "class"),
        )
        for cell in self._estimates:
            family.add_metric((cell.genre, cell.label), cell.rate)
        return family


class StoreMetrics:
    def __init__(self, settings: Settings, counters: Counters) -> None:
        self._settings = settings
        self._counters = counters
        self._tribunal = _Tribunal()
        self._turn = threading.Lock()  # Two scrapes at once must not both count a rescue.

    @cached_property
    def _database(self) -> Database:
        return Database(self._settings.store_url)

    def collect(self) -> Iterator[Metric]:
        try:
            with self._turn:
                metrics = list(self._read())
        except (Problem, OSError):  # The learner logs it.
            metrics = []
        yield GaugeMetricFamily("genremilter_store_up", "1 if the store answers", bool(metrics))
        yield from metrics
        yield from self._rescues()

    def _read(self) -> Iterator[Metric]:
        with self._database.reading() as connection:
            self._count_rescues(connection)
            yield _feedback(connection)
            yield self._tribunal.metric(connection)
            lag = figures.learner_lag(connection, self._settings.state_dir)
        for name, value, meaning in (
            ("learner_lag_evidence", lag.evidence, "Pieces of evidence that are not yet learned"),
            ("learner_lag_seconds", lag.seconds, "Age of the first piece that is not yet learned"),
            ("store_bytes", self._database.used_bytes(), "Size of the store"),
            ("store_limit_bytes", self._settings.store_megabytes * 1e6, "The cap on that size"),
        ):
            yield GaugeMetricFamily(f"genremilter_{name}", meaning, value)

    def _count_rescues(self, connection: Connection) -> None:
        """Only new evidence is read. The place is kept in the row, which outlives this process."""
        row = self._counters.monitor
        after = int(row["rescues_through"])
        genres = figures.rescued_genres(connection, self._counters.started, after)
        row["rescues_through"] = log.read_head(connection).last_position
        for genre in genres:
            row.add(("rescues", genre))

    def _rescues(self) -> Iterator[Metric]:
        rescues = {genre: self._counters.monitor["rescues", genre] for genre in GENRES}
        family = CounterMetricFamily(
            "genremilter_rescues", "Flagged messages that a user called ham", labels=("genre",)
        )
        for genre, count in rescues.items():
            family.add_metric((genre,), count)
        yield family
        tagged = sum(self._counters.total((Action.TAG, genre)) for genre in GENRES)
        yield GaugeMetricFamily(
            "genremilter_rescued_ratio",
            "Share of the mail flagged and delivered since the start that users rescued",
            min(1, sum(rescues.values()) / tagged) if tagged else 0,
        )


def _feedback(connection: Connection) -> Metric:
    totals = dict.fromkeys(_USUAL_FEEDBACK, 0)
    totals |= {(source, kind, genre): n for source, kind, genre, n in log.read_tallies(connection)}
    family = CounterMetricFamily(
        "genremilter_feedback", "Evidence taken", labels=("source", "kind", "genre")
    )
    for labels, total in totals.items():
        family.add_metric(labels, total)
    return family
