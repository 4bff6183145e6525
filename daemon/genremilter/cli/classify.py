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
from genremilter.message.mailboxes import Stored, read_file
from genremilter.message.reading import Message, read_message
from genremilter.model.decision import probability
from genremilter.personal.judge import GTUBE_WITHIN, Judge, Judgement
from genremilter.replay.index import Entry, read_index
from genremilter.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help=PATH_HELP)
    parser.add_argument("--index", type=Path, help=INDEX_HELP)
    parser.add_argument("--json", action="store_true", help="print a JSON object per message")
    parser.add_argument("--user", type=user_name, metavar="ADDRESS", help="apply their own layer")
    parser.add_argument("--jobs", type=at_least(1), metavar="N", help="processes (one per core)")


def run(arguments: Namespace, settings: Settings) -> None:
    if bool(arguments.paths) == bool(arguments.index):
        raise Problem("classify takes either PATHs or --index")
    items: Iterable[Stored | Entry] = messages_in(arguments.paths)
    total = None
    if arguments.index:
        items = entries = read_index(arguments.index)
        total = len(entries)
    model = current_model(settings)
    judge = Judge(settings)
    envelope = Envelope(recipients=(arguments.user,) if arguments.user else ())
    line = _json_line if arguments.json else _plain_line

    def classify(batch: list[Stored | Entry]) -> list[str]:
        starts, messages = zip(*map(_read, batch), strict=True)
        regions = [extract_regions(message, None, settings.authserv_ids) for message in messages]
        examples = [*map(model.encoder.encode, regions)]
        cases = zip(starts, regions, examples, strict=True)
        judgements = [judge.judge(model, *case, envelope) for case in cases]
        return [*map(line, (item.name for item in batch), judgements)]

    lines: Iterable[str] = map_batches(classify, items, arguments.jobs, _size)
    sys.stdout.writelines(lines if sys.stdout.isatty() else progress("scoring", lines, total))


def _read(item: Stored | Entry) -> tuple[bytes, Message]:
    """An index's files are read by the process that scores them."""
    raw = item.raw if isinstance(item, Stored) else read_file(item.path)
    return raw[:GTUBE_WITHIN], read_message(raw)


def _size(item: Stored | Entry) -> int:
    return len(item.raw) if isinstance(item, Stored) else 0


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
    reason = f"flagging nothing yet: {verdict.unready}" if verdict.unready else judgement.overruled
    note = f" ({reason})" if reason else ""
    return f"{verdict.label:4} {verdict.score:7.2f}  {verdict.genre:13} {printable(path)}{note}\n"
