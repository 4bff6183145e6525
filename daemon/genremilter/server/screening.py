"""Rule on each message that arrives. Whatever goes wrong, the ruling is to deliver it."""

import re
import signal
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from socket import AF_INET, AF_INET6, inet_ntop

from genremilter.errors import Problem
from genremilter.features.envelope import Envelope
from genremilter.features.regions import FEATURE_VERSION, extract_regions
from genremilter.message.headers import split_header
from genremilter.message.reading import read_message
from genremilter.model.decision import Action
from genremilter.personal.judge import Judge
from genremilter.scoring import CurrentModel, Verdict
from genremilter.server.acquaintance import Acquaintance
from genremilter.server.counters import Row
from genremilter.server.origin import behind_relays, is_within
from genremilter.server.session import (
    FLAG_FIELD,
    ID_FIELD,
    OUR_FIELDS,
    STATUS_FIELD,
    TRIAL_FIELD,
    Arrival,
    Ruling,
)
from genremilter.settings import Settings
from genremilter.store.records import Note, Scan, new_scan_id, pack

_NOT_IN_QUEUE_ID = re.compile(r"[^\w.-]", re.ASCII)


class _Deadline(BaseException):
    """Not an Exception, so that no handler on the way mistakes it for its own."""


def _raise_deadline(_signal: int, _frame: object) -> None:
    raise _Deadline


class Screener:
    """Takes over SIGALRM, so it belongs to a process's main thread."""

    def __init__(
        self,
        settings: Settings,
        counters: Row,
        log: Callable[[str], None],
        record: Callable[[Scan | Note], None],
    ) -> None:
        self._settings = settings
        self._counters = counters
        self._log = log
        self._record = record
        self._judge = Judge(settings, lambda: counters.add("personal_errors"))
        self._acquaintance = Acquaintance(settings)
        self._unmarked = Ruling(replaced=(TRIAL_FIELD, ID_FIELD) if settings.trial else OUR_FIELDS)
        self._model = CurrentModel(settings.state_dir)
        with suppress(Problem, OSError):  # Each message will report it.
            self._model.get()
        signal.signal(signal.SIGALRM, _raise_deadline)

    def __call__(self, arrival: Arrival) -> Ruling:
        started = time.perf_counter()
        try:
            signal.setitimer(signal.ITIMER_REAL, self._settings.deadline_seconds)
            try:
                ruling, account, records = self._rule(arrival)
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
            for record in records:
                if isinstance(record, Scan):
                    self._counters.add((record.action, record.genre))
                self._record(record)
        except _Deadline:
            self._counters.add("deadline")
            ruling, account = self._unmarked, "verdict=unscored reason=deadline"
        except Exception as error:
            self._counters.add("error")
            ruling = self._unmarked
            account = f"verdict=unscored reason=error cause={_cause(error)!a}"
        self._counters.add_latency(time.perf_counter() - started)
        self._log(f"queue={_NOT_IN_QUEUE_ID.sub('?', arrival.queue_id) or '-'} {account}")
        return ruling

    def _rule(self, arrival: Arrival) -> tuple[Ruling, str, Sequence[Scan | Note]]:
        settings = self._settings
        envelope = self._outside_envelope(arrival) if settings.relays else arrival.envelope
        if arrival.login or is_within(envelope.client, settings.internal_networks):
            reason = "authenticated" if arrival.login else "internal"
            self._counters.add(reason)
            account = f"verdict=skipped reason={reason} client={_client(envelope)}"
            return self._unmarked, account, self._acquaintance.from_outgoing(arrival)

        message = read_message(arrival.raw)
        regions = extract_regions(message, envelope, settings.authserv_ids)
        model = self._model.get()
        example = model.encoder.encode(regions)
        judgement = self._judge.judge(model, arrival.raw, regions, example, envelope)
        verdict = judgement.verdict
        scan = Scan(
            id=new_scan_id(),
            time=time.time(),
            queue_id=arrival.queue_id,
            fingerprint=message.digest(),
            recipients="\n".join(envelope.recipients),
            genre=verdict.genre,
            score=judgement.shared_score,
            action=verdict.action,
            member_scores=pack(judgement.member_scores),
            feature_version=FEATURE_VERSION,
            regions=pack(regions),
            overruled=judgement.overruled,
            trial=settings.trial,
        )
        account = (
            f"verdict={verdict.label} action={verdict.action} score={verdict.score:.2f} "
            f"genre={verdict.genre} client={_client(envelope)} id={scan.id}"
        )
        if verdict.unready:
            account += f" reason={verdict.unready!a}"
        elif judgement.overruled:
            account += f" reason={judgement.overruled}"
        ruling = Ruling(verdict.action, self._fields(verdict, scan.id), self._unmarked.replaced)
        return ruling, account, [scan, *self._acquaintance.from_incoming(judgement.sender, scan)]

    def _outside_envelope(self, arrival: Arrival) -> Envelope:
        if not is_within(arrival.envelope.client, self._settings.relays):
            return arrival.envelope
        fields, _ = split_header(arrival.raw, 0, len(arrival.raw), set())
        return behind_relays(arrival.envelope, fields.get(b"received", []), self._settings.relays)

    def _fields(self, verdict: Verdict, scan_id: str) -> tuple[tuple[str, str], ...]:
        answer = "No" if verdict.action is Action.PASS else "Yes"
        required = self._settings.policy.threshold
        status = (
            f"{answer}, score={verdict.score:.3f} required={required:.3f} genre={verdict.genre}"
        )
        if self._settings.trial:
            return (TRIAL_FIELD, status), (ID_FIELD, scan_id)
        return (FLAG_FIELD, answer.upper()), (STATUS_FIELD, status), (ID_FIELD, scan_id)


def _client(envelope: Envelope) -> str:
    client = envelope.client
    return (
        inet_ntop(AF_INET if client.version == 4 else AF_INET6, client.packed)
        if client
        else "unknown"
    )


def _cause(error: Exception) -> str:
    """Where it went wrong. An unforeseen error's own text may quote the mail, so it is left out."""
    if isinstance(error, Problem | OSError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
