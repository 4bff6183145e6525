"""Parse the command line and run one command. Only that command's module is imported."""

import argparse
import gc
import os
import signal
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

from genremilter.errors import Problem
from genremilter.settings import load_settings

COMMANDS = {
    "serve": "run the daemon that filters an MTA's mail",
    "train": "learn from mail whose class an administrator vouches for",
    "classify": "score messages",
    "inspect": "show a message as the filter reads it",
    "report": "learn from a user's word on messages",
    "explain": "show why a message got its verdict",
    "status": "show what the filter has learned, and whether it may flag",
    "doctor": "check the installation, and say how to mend it",
    "release": "list quarantined mail, or deliver it and learn it as ham",
    "forget": "erase a user, a message or a span of time, and relearn without it",
    "rebuild": "relearn the model from the store",
    "backup": "copy the store to a file",
    "restore": "replace the store with a backup",
    "move": "copy the site to another store, as from SQLite to PostgreSQL",
    "genres": "teach the router the genres of the site's own mail",
    "corpus": "build an index of mailboxes, in order of arrival",
    "replay": "score and then learn a corpus, offline, and measure the result",
    "compare": "measure result files, and test whether they differ",
    "audit": "find the messages of a corpus that are most likely mislabelled",
    "experiment": "repeat one of Kołcz and Cormack's experiments on a corpus",
}
_SETTING_FLAGS = ("state_dir", "store", "milter", "http", "workers", "engine", "proxy", "next_hop")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # Slow to import.

        print(f"genremilter {version('genremilter')}")
        parser.exit()


def _add_common_arguments(parser: argparse.ArgumentParser) -> None:
    # They may stand before or after the command, so neither parser may supply a default.
    common = parser.add_argument_group("state and settings", argument_default=argparse.SUPPRESS)
    common.add_argument("--config", type=Path, metavar="FILE", help="the settings, in TOML")
    common.add_argument("--state-dir", metavar="DIR", help="where the model and the store live")
    common.add_argument("--store", metavar="URL", help="the database of scans and evidence")


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("genremilter", description="A spam filter for mail servers.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version")
    _add_common_arguments(parser)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        if words and words[0] in COMMANDS and name != words[0]:
            continue  # Each parser takes a moment to make, and only the help needs all.
        command = commands.add_parser(name, help=purpose, description=_sentence(purpose))
        if name in words:
            module = import_module(f"genremilter.cli.{name}")
            module.add_arguments(command)
            _add_common_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(words)


def main() -> None:
    # Our arrays are too small for threads, which would only slow the start and make forks unsafe.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Reading mail makes many short-lived tuples and no cycles, so collecting often is wasted.
    gc.set_threshold(200_000)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        arguments = _parse(sys.argv[1:])
        flags = {name: getattr(arguments, name, None) for name in _SETTING_FLAGS}
        config = getattr(arguments, "config", None)
        arguments.load_settings = partial(load_settings, config, **flags)
        arguments.run(arguments, arguments.load_settings())
        sys.stdout.flush()
        gc.freeze()  # Or the interpreter would search all that was imported for garbage.
    except Problem as problem:
        sys.exit(f"genremilter: {problem}")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"genremilter: {where}{error.strerror or error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
