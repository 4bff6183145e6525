"""The daemon's state as Prometheus metrics. No label holds anything from a message."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import accumulate

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from genremilter.errors import Problem
from genremilter.model.decision import Action
from genremilter.model.noise_estimates import estimate_noise
from genremilter.model.router import GENRES
from genremilter.scoring import CurrentModel
from genremilter.server.counters import EVENTS, FAILURES, LATENCY_BOUNDS, SKIPS, Counters
from genremilter.settings import Settings
from genremilter.store.database import Database
from genremilter.store.log import read_tallies

_HEARTBEAT_SLACK_SECONDS = 3


class Metrics(Collector):
    def __init__(self, settings: Settings, counters: Counters) -> None:
        self._settings = settings
        self._counters = counters
        self._model = CurrentModel(settings.state_dir)

    @cached_property
    def _database(self) -> Database:
        return Database(self._settings.store_url)

    def workers_serving(self) -> int:
        patience = self._settings.deadline_seconds + _HEARTBEAT_SLACK_SECONDS
        return sum(worker.quiet_for() < patience for worker in self._counters.workers)

    def collect(self) -> Iterator[Metric]:
        yield from self._traffic()
        for part in (self._learning, self._feedback):
            with suppress(Problem, OSError):  # The learner logs it, and the rest is still of use.
                yield from part()

    def _traffic(self) -> Iterator[Metric]:
        total = self._counters.total
        verdicts = CounterMetricFamily(
            "genremilter_verdicts", "Messages scored", labels=("verdict", "action", "genre")
        )
        for action in Action:
            for genre in GENRES:
                label = "ham" if action is Action.PASS else "spam"
                verdicts.add_metric((label, action, genre), total((action, genre)))
        yield verdicts
        for name, reasons, meaning in (
            ("genremilter_skipped", SKIPS, "Messages from the site's own senders"),
            ("genremilter_unscored", FAILURES, "Messages delivered because scoring failed"),
        ):
            family = CounterMetricFamily(name, meaning, labels=("reason",))
            for reason in reasons:
                family.add_metric((reason,), total(reason))
            yield family
        for event, meaning in EVENTS.items():
            yield CounterMetricFamily(f"genremilter_{event}", meaning, total(event))
        counts = accumulate(map(total, LATENCY_BOUNDS))
        yield HistogramMetricFamily(
            "genremilter_verdict_seconds",
            "Time from the end of a message to its verdict",
            list(zip(map(floatToGoString, LATENCY_BOUNDS), counts, strict=True)),
            total("seconds"),
        )
        yield GaugeMetricFamily("genremilter_workers", "Workers serving", self.workers_serving())

    def _learning(self) -> Iterator[Metric]:
        ensemble = self._model.get().ensemble
        yield GaugeMetricFamily(
            "genremilter_ready", "1 once the model may flag mail", not ensemble.unready()
        )
        estimates = estimate_noise(ensemble.noise)
        for name, field, meaning in (
            ("ratio", "rate", "Share of users' judgements that are wrong"),
            ("low_ratio", "low", "Lower end of the noise's 95% interval"),
            ("high_ratio", "high", "Upper end of the noise's 95% interval"),
        ):
            family = GaugeMetricFamily(
                f"genremilter_feedback_noise_{name}", meaning, labels=("genre", "class")
            )
            for cell in estimates:
                family.add_metric((cell.genre, cell.label), getattr(cell, field))
            yield family

    def _feedback(self) -> Iterator[Metric]:
        family = CounterMetricFamily(
            "genremilter_feedback", "Evidence taken", labels=("source", "kind", "genre")
        )
        with self._database.reading() as connection:
            for source, kind, genre, total in read_tallies(connection):
                family.add_metric((source, kind, genre), total)
        yield family
