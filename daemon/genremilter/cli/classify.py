"""`genremilter classify`"""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

from genremilter.cli.batches import map_batches
from genremilter.cli.current import current_model
from genremilter.cli.inputs import INDEX_HELP, PATH_HELP, messages_in
from genremilter.cli.terminal import at_least, printable, progress, user_name
from genremilter.errors import Problem
from genremilter.features.envelope import Envelope
from genremilter.features.regions import extract_regions
from genremilter.message.mailboxes import read_file
from genremilter.message.reading import Message, read_message
from genremilter.model.decision import probability
from genremilter.personal.judge import GTUBE_WITHIN, Judge, Judgement
from genremilter.replay.index import read_index
from genremilter.scoring import readiness
from genremilter.settings import Settings

_Item = tuple[str, bytes | str]
"""A name, and the message or its path, so that an index's files are read where they are scored."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help=PATH_HELP)
    parser.add_argument("--index", type=Path, help=INDEX_HELP)
    parser.add_argument("--json", action="store_true", help="print a JSON object per message")
    parser.add_argument("--user", type=user_name, metavar="ADDRESS", help="apply their own layer")
    parser.add_argument("--jobs", type=at_least(1), metavar="N", help="processes (one per core)")


def run(arguments: Namespace, settings: Settings) -> None:
    if bool(arguments.paths) == bool(arguments.index):
        raise Problem("classify takes either PATHs or --index")
    items: Iterable[_Item] = messages_in(arguments.paths)
    total = None
    if arguments.index:
        items = [(entry.name, entry.path) for entry in read_index(arguments.index)]
        total = len(items)
    model = current_model(settings)
    judge = Judge(settings)
    envelope = Envelope(recipients=(arguments.user,) if arguments.user else ())
    line = _json_line if arguments.json else _plain_line

    def classify(batch: list[_Item]) -> list[str]:
        starts, messages = zip(*map(_read, batch), strict=True)
        regions = [extract_regions(message, None, settings.authserv_ids) for message in messages]
        examples = [*map(model.encoder.encode, regions)]
        cases = zip(starts, regions, examples, strict=True)
        judgements = [judge.judge(model, *case, envelope) for case in cases]
        return [*map(line, (name for name, _ in batch), judgements)]

    lines: Iterable[str] = map_batches(classify, items, arguments.jobs, _size)
    sys.stdout.writelines(lines if sys.stdout.isatty() else progress("scoring", lines, total))


def _read(item: _Item) -> tuple[bytes, Message]:
    raw = item[1] if isinstance(item[1], bytes) else read_file(item[1])
    return raw[:GTUBE_WITHIN], read_message(raw)


def _size(item: _Item) -> int:
    return len(item[1]) if isinstance(item[1], bytes) else 0


def _json_line(path: str, judgement: Judgement) -> str:
    verdict = judgement.verdict
    fields = {
        "path": path,
        "verdict": verdict.label,
        "probability": probability(verdict.score),
        "score": verdict.score,
        "genre": verdict.genre,
    }
    reason = verdict.unready or judgement.overruled
    return json.dumps(fields | {"reason": reason} if reason else fields) + "\n"


def _plain_line(path: str, judgement: Judgement) -> str:
    verdict = judgement.verdict
    reason = readiness(verdict.unready) if verdict.unready else judgement.overruled
    note = f" ({reason})" if reason else ""
    return f"{verdict.label:4} {verdict.score:7.2f}  {verdict.genre:13} {printable(path)}{note}\n"
