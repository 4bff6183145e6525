"""`genremilter status`"""

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from contextlib import closing
from typing import Any

from genremilter.cli.current import current_model
from genremilter.errors import Problem
from genremilter.model.noise_estimates import FEWEST_OBSERVATIONS, NoiseEstimate, estimate_noise
from genremilter.model.router import GENRES
from genremilter.personal.tribunal import TribunalEstimate, tribunal_estimates
from genremilter.settings import Settings
from genremilter.store.database import Database
from genremilter.store.figures import Lag, count_users, learner_lag
from genremilter.store.log import read_tallies
from genremilter.store.presence import daemon_runs
from genremilter.store.sqlite_file import is_missing

_Facts = dict[str, Any]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: Namespace, settings: Settings) -> None:
    model, estimates = _model(settings)
    store, tribunals = _store(settings)
    status = {
        "state": str(settings.state_dir),
        "daemon": daemon_runs(settings.state_dir),
        "trial": settings.trial,
        **model,
        **store,
        "noise": _noise(estimates, tribunals),
    }
    if arguments.json:
        print(json.dumps(status))
    else:
        _print_plain(status)


def _model(settings: Settings) -> tuple[_Facts, list[NoiseEstimate]]:
    try:
        ensemble = current_model(settings).ensemble
    except Problem as problem:
        return {"ready": False, "reason": str(problem), "ham": 0, "spam": 0}, []
    ham, spam = (round(count) for count in ensemble.record.seen.tolist())
    unready = ensemble.unready()
    reason = unready or "the scores that it gave before learning show that flagging pays"
    facts = {"ready": not unready, "reason": reason, "ham": ham, "spam": spam}
    return facts, estimate_noise(ensemble.noise)


def _store(settings: Settings) -> tuple[_Facts, list[TribunalEstimate]]:
    taken: Counter[tuple[str, str]] = Counter()
    users, lag, size, tribunals = 0, Lag(), 0, list[TribunalEstimate]()
    if not is_missing(settings.store_url):  # Looking at an empty state must not create one.
        with closing(Database(settings.store_url)) as database:
            with database.reading() as connection:
                for source, kind, _, total in read_tallies(connection):
                    taken[source, kind] += total
                users, lag = count_users(connection), learner_lag(connection, settings.state_dir)
                tribunals = tribunal_estimates(connection)
            size = database.used_bytes()
    facts = {
        "evidence": [
            {"source": source, "kind": kind, "total": total}
            for (source, kind), total in sorted(taken.items())
        ],
        "users": users,
        "lag_evidence": lag.evidence,
        "lag_seconds": lag.seconds,
        "store_bytes": size,
        "store_limit_bytes": round(settings.store_megabytes * 1e6),
    }
    return facts, tribunals


def _noise(estimates: list[NoiseEstimate], tribunals: list[TribunalEstimate]) -> list[_Facts]:
    """A row for each cell that has either estimate, with None for the one that it lacks."""
    modelled = {(cell.genre, cell.label): cell for cell in estimates}
    counted = {(cell.genre, cell.label): cell for cell in tribunals}
    rows = []
    for key in sorted(modelled.keys() | counted, key=lambda key: (GENRES.index(key[0]), key[1])):
        row: _Facts = {"genre": key[0], "class": key[1]}
        for name in ("observations", "rate", "low", "high"):
            row[name] = getattr(modelled.get(key), name, None)
        tribunal = counted.get(key)
        row["tribunals"] = tribunal.tribunals if tribunal else None
        row["tribunal_rate"] = tribunal.rate if tribunal else None
        rows.append(row)
    return rows


def _print_plain(status: _Facts) -> None:
    lag = (
        f"{status['lag_evidence']} pieces of evidence, the first {status['lag_seconds']:.0f} s old"
    )
    size = f"{status['store_bytes'] / 1e6:.1f} MB of {status['store_limit_bytes'] / 1e6:.0f} MB"
    for name, value in {
        "state": status["state"],
        "daemon": "running" if status["daemon"] else "not running",
        "trial": "on: verdicts are only noted in a header" if status["trial"] else "off",
        "ready": f"{'yes' if status['ready'] else 'no'}: {status['reason']}",
        "learned": f"{status['ham']} ham and {status['spam']} spam",
        "users": status["users"],
        "lag": lag if status["lag_evidence"] else "none",
        "store": size,
    }.items():
        print(f"{name:8} {value}")
    if status["evidence"]:
        print("\nsource    kind      evidence")
    for row in status["evidence"]:
        print(f"{row['source']:9} {row['kind']:8} {row['total']:9}")
    _print_noise(status["noise"])


def _print_noise(rows: list[_Facts]) -> None:
    if not rows:
        print(f"\nno genre and class has the {FEWEST_OBSERVATIONS} judgements that noise needs")
        return
    print("\ngenre          class  observed   noise  95% interval    tribunals   noise")
    for row in rows:
        modelled = counted = f"{'-':>9} {'-':>7}"
        if row["rate"] is not None:
            interval = f"{row['low']:.1%} to {row['high']:.1%}"
            modelled = f"{row['observations']:9} {row['rate']:7.1%}  {interval}"
        if row["tribunal_rate"] is not None:
            counted = f"{row['tribunals']:9} {row['tribunal_rate']:7.1%}"
        print(f"{row['genre']:14} {row['class']:5} {modelled:34} {counted}")
