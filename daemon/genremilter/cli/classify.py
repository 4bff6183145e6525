"""`genremilter classify`"""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

from genremilter.cli.batches import map_in_order
from genremilter.cli.current import current_model
from genremilter.cli.inputs import INDEX_HELP, PATH_HELP, messages_in
from genremilter.cli.terminal import at_least, printable, progress, user_name
from genremilter.errors import Problem
from genremilter.features.envelope import Envelope
from genremilter.features.regions import extract_regions
from genremilter.message.mailboxes import Stored, read_file
from genremilter.message.reading import read_message
from genremilter.model.decision import probability
from genremilter.personal.judge import Judge, Judgement
from genremilter.replay.index import read_index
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
    messages: Iterable[Stored] = messages_in(arguments.paths)
    total = None
    if arguments.index:
        entries = read_index(arguments.index)
        messages = (Stored(entry.name, read_file(entry.path)) for entry in entries)
        total = len(entries)
    model = current_model(settings)
    judge = Judge(settings)
    envelope = Envelope(recipients=(arguments.user,) if arguments.user else ())
    line = _json_line if arguments.json else _plain_line

    def classify(message: Stored) -> str:
        regions = extract_regions(read_message(message.raw), None, settings.authserv_ids)
        return line(message.name, judge.judge(model, message.raw, regions, envelope))

    lines: Iterable[str] = map_in_order(classify, messages, arguments.jobs, lambda m: len(m.raw))
    sys.stdout.writelines(lines if sys.stdout.isatty() else progress("scoring", lines, total))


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
