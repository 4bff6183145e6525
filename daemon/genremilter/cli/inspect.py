"""`genremilter inspect`"""

import json
import shutil
import textwrap
from argparse import ArgumentParser, Namespace

from genremilter.cli.current import current_model
from genremilter.cli.inputs import PATH_HELP, messages_in
from genremilter.cli.terminal import printable
from genremilter.features.regions import Regions, extract_regions, with_opening
from genremilter.message.reading import read_message
from genremilter.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help=PATH_HELP)
    parser.add_argument("--json", action="store_true", help="print a JSON object per message")


def run(arguments: Namespace, settings: Settings) -> None:
    encoder = current_model(settings).encoder
    for number, stored in enumerate(messages_in([arguments.path])):
        message = read_message(stored.raw)
        regions = with_opening(extract_regions(message, None, settings.authserv_ids), message)
        genre = encoder.genre(regions)
        if arguments.json:
            print(json.dumps({"genre": genre, "regions": regions}))
            continue
        summary = {
            "message": stored.name,
            "genre": genre,
            "tricks": regions.pop("tricks") or "none",
        }
        print("\n" * bool(number) + _table(summary | regions))


def _table(rows: Regions) -> str:
    indent = max(map(len, rows)) + 2
    width = max(shutil.get_terminal_size().columns, indent + 40)
    return "\n".join(
        textwrap.fill(
            printable(text.replace("\n", " ")),
            width,
            initial_indent=name.ljust(indent),
            subsequent_indent=" " * indent,
            break_on_hyphens=False,
        )
        for name, text in rows.items()
        if text
    )
