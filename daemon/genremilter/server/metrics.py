"""The daemon's state as Prometheus metrics. No label holds anything from a message."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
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
from genremilter.feedback.spool_folder import SpoolFolder
from genremilter.model.decision import Action
from genremilter.model.noise_estimates import estimate_noise
from genremilter.model.router import GENRES
from genremilter.scoring import CurrentModel
from genremilter.server.counters import (
    ACCOUNT_STATES,
    EVENTS,
    FAILURES,
    LATENCY_BOUNDS,
    SKIPS,
    Counters,
)
from genremilter.server.store_metrics import StoreMetrics
from genremilter.settings import Settings

_HEARTBEAT_SLACK_SECONDS = 3


class Metrics(Collector):
    def __init__(self, settings: Settings, counters: Counters) -> None:
        self.settings = settings
        self._counters = counters
        self._model = CurrentModel(settings.state_dir)
        self._store = StoreMetrics(settings, counters)

    def workers_serving(self) -> int:
        patience = self.settings.deadline_seconds + _HEARTBEAT_SLACK_SECONDS
        return sum(worker.quiet_for() < patience for worker in self._counters.workers)

    def collect(self) -> Iterator[Metric]:
        yield from self._traffic()
        yield from self._store.collect()
        for part in (self._learning, self._sources, self._disk):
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
        if self.settings.filters_mail:  # Or an alert would miss them.
            yield GaugeMetricFamily(
                "genremilter_workers", "Workers serving", self.workers_serving()
            )
        yield GaugeMetricFamily("genremilter_trial", "1 in trial mode", self.settings.trial)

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

    def _sources(self) -> Iterator[Metric]:
        for state, meaning in ACCOUNT_STATES.items():
            accounts = self._counters.gatherer[state] if self.settings.imap else 0
            yield GaugeMetricFamily(f"genremilter_imap_accounts_{state}", meaning, accounts)
        spool = self.settings.spool
        yield GaugeMetricFamily(
            "genremilter_spool_backlog_events",
            "Folder events that wait in the Dovecot plugin's spool",
            SpoolFolder(spool).backlog() if spool else 0,
        )

    def _disk(self) -> Iterator[Metric]:
        disk = shutil.disk_usage(self.settings.state_dir)
        yield GaugeMetricFamily(
            "genremilter_disk_free_bytes", "Free space on the state folder's disk", disk.free
        )
