"""`genremilter explain`"""

import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import msgpack
from sqlalchemy import Connection

from genremilter.cli.current import current_model
from genremilter.cli.explain_text import as_text
from genremilter.cli.inputs import messages_in
from genremilter.cli.terminal import printable, user_name
from genremilter.errors import Problem
from genremilter.explanation import shares_of
from genremilter.features.envelope import Envelope
from genremilter.features.regions import Regions, extract_regions
from genremilter.message.reading import read_message
from genremilter.model.decision import probability
from genremilter.personal.judge import Judge
from genremilter.scoring import Model
from genremilter.settings import Settings
from genremilter.store import log
from genremilter.store.database import Database
from genremilter.store.files import ensure_folder
from genremilter.store.records import ADMIN, Scan, unpack_regions, witness_of
from genremilter.store.scans import find_scan, newest_of_queue_id

_REGIONS_SHOWN, _WORDS_SHOWN = 8, 15

Account = dict[str, Any]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("what", metavar="PATH|ID", help="a message, its X-Genremilter-Id or the MTA's queue id")
    add("--user", type=user_name, metavar="ADDRESS", help="for a file: apply their own layer")
    add("--json", action="store_true", help="print a JSON object per message")


def run(arguments: Namespace, settings: Settings) -> None:
    model = current_model(settings)
    ensure_folder(settings.state_dir)
    with closing(Database(settings.store_url)) as database, database.reading() as connection:
        accounts = _accounts(connection, model, settings, arguments.what, arguments.user)
        for number, account in enumerate(accounts):
            print(json.dumps(account) if arguments.json else "\n" * bool(number) + as_text(account))


def _accounts(
    connection: Connection, model: Model, settings: Settings, what: str, user: str | None
) -> Iterator[Account]:
    if what != "-" and not os.path.exists(what):
        scan = find_scan(connection, what, None) or newest_of_queue_id(connection, printable(what))
        if not scan:
            raise Problem(
                f"{printable(what)}: no such file, and no scan has this id or queue id; the site's "
                f"own mail gets no scan, and scans are kept for {settings.retention_days:g} days"
            )
        yield _of_scan(connection, model, settings, scan)
        return
    judge, envelope = Judge(settings), Envelope(recipients=(user,) if user else ())
    for name, raw in messages_in([what]):
        message = read_message(raw)
        if not user and (scan := find_scan(connection, message.scan_id, message.digest())):
            yield {"path": name} | _of_scan(connection, model, settings, scan)
            continue
        regions = extract_regions(message, None, settings.authserv_ids)
        example = model.encoder.encode(regions)
        verdict, overruled, score, *_ = judge.judge(model, raw, regions, example, envelope)
        yield {
            "path": name,
            "genre": verdict.genre,
            **_decision(settings, verdict.action, score, verdict.unready or overruled),
            **_grounds(model, regions),
            "feedback": _feedback(connection, model, message.digest()),
        }


def _of_scan(connection: Connection, model: Model, settings: Settings, scan: Scan) -> Account:
    was_unready = scan.action == "pass" and scan.score > settings.policy.threshold
    reason = scan.overruled or "the model was not ready to flag, or costs differed" * was_unready
    members = model.ensemble.member_shares(msgpack.unpackb(scan.member_scores))
    return {
        "scan": {
            "id": scan.id,
            "queue_id": scan.queue_id,
            "time": scan.time,
            "recipients": scan.recipients.split("\n"),
            "trial": scan.trial,
            "members": members,
        },
        "genre": scan.genre,
        **_decision(settings, scan.action, scan.score, reason),
        **_grounds(model, unpack_regions(scan.regions)),
        "feedback": _feedback(connection, model, scan.fingerprint),
    }


def _decision(settings: Settings, action: str, score: float, reason: str) -> Account:
    return {
        "verdict": "ham" if action == "pass" else "spam",
        "action": action,
        "reason": reason,
        "score": score,
        "probability": probability(score),
        "required": settings.policy.threshold,
        "expected_costs": settings.policy.expected_costs(score),
    }


def _grounds(model: Model, regions: Regions) -> Account:
    """By the model as it is now."""
    shares = shares_of(model, regions)
    return {
        "from": "@".join(regions.get(name, "") for name in ("from-local", "from-domain")),
        "subject": regions["subject"],
        "score_now": sum(shares.members.values()),
        "members": shares.members,
        "regions": dict([*shares.regions.items()][:_REGIONS_SHOWN]),
        "words": [word._asdict() for word in shares.words[:_WORDS_SHOWN] if word.share],
    }


def _feedback(connection: Connection, model: Model, digest: bytes) -> list[Account]:
    weight = model.ensemble.reliability.weight
    return [
        word._asdict()
        | {"user": word.user or None}
        | {"weight": 1.0 if word.user == ADMIN else weight(witness_of(word.user))}
        for word in log.words_on(connection, digest)
    ]
