"""`genremilter classify`"""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

from genremilter.cli.batches import map_in_order
from genremilter.cli.inputs import INDEX_HELP, PATH_HELP, messages_in
from genremilter.cli.terminal import at_least, printable, progress
from genremilter.errors import Problem
from genremilter.features.regions import extract_regions
from genremilter.message.mailboxes import Stored, read_file
from genremilter.message.reading import read_message
from genremilter.model.decision import probability
from genremilter.replay.index import read_index
from genremilter.scoring import CurrentModel, Verdict
from genremilter.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help=PATH_HELP)
    parser.add_argument("--index", type=Path, help=INDEX_HELP)
    parser.add_argument("--json", action="store_true", help="print a JSON object per message")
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
    model = CurrentModel(settings.state_dir).get()
    line = _json_line if arguments.json else _plain_line

    def classify(message: Stored) -> str:
        regions = extract_regions(read_message(message.raw), None, settings.authserv_ids)
        return line(message.name, model.judge(regions, settings.policy)[0])

    lines: Iterable[str] = map_in_order(classify, messages, arguments.jobs, lambda m: len(m.raw))
    sys.stdout.writelines(lines if sys.stdout.isatty() else progress("scoring", lines, total))


def _json_line(path: str, verdict: Verdict) -> str:
    fields = {
        "path": path,
        "verdict": verdict.label,
        "probability": probability(verdict.score),
        "score": verdict.score,
        "genre": verdict.genre,
    }
    return json.dumps(fields | {"reason": verdict.unready} if verdict.unready else fields) + "\n"


def _plain_line(path: str, verdict: Verdict) -> str:
    note = f" (flagging nothing yet: {verdict.unready})" if verdict.unready else ""
    return f"{verdict.label:4} {verdict.score:7.2f}  {verdict.genre:13} {printable(path)}{note}\n"
